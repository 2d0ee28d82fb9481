{{- if ne (include "healthgate.part" .) "runtime" }}
# RBAC cannot tell a dry run from a real write, nor an annotation from a spec. This can.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
  {{- if include "healthgate.byGardenlet" . }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
  {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [secrets], operations: [CREATE, UPDATE]}
    - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE]}
    - {apiGroups: [resources.gardener.cloud], apiVersions: ["*"], resources: [managedresources], operations: [CREATE, UPDATE]}
    - {apiGroups: [extensions.gardener.cloud], apiVersions: ["*"], resources: [clusters], operations: [CREATE, UPDATE]}
    {{- if and .Values.dryRuns.enabled (contains "seed" (include "healthgate.roles" .)) }}
    {{- range $group, $resources := .Values.dryRuns.resources }}
    {{- if $resources }}
    - {apiGroups: [{{ quote $group }}], apiVersions: ["*"], resources: {{ toJson $resources }}, operations: [CREATE, UPDATE]}
    {{- end }}
    {{- end }}
    {{- end }}
  matchConditions:
  - name: by-healthgate
    expression: request.userInfo.username == "{{ include "healthgate.username" . }}"
  - name: not-a-dry-run
    expression: "!request.?dryRun.orValue(false)"
  variables:
  - name: resource
    expression: request.resource.group + "/" + request.resource.resource
  - name: own
    expression: 'request.?namespace.orValue("") == "{{ .Release.Namespace }}" ? object.metadata.name : ""'
  validations:
  - reason: Forbidden
    message: healthgate may send this only as a dry run
    expression: >-
      variables.resource == "/secrets" && variables.own == "healthgate-certs" && object.type == "kubernetes.io/tls" ||
      variables.resource == "/secrets" && variables.own == "healthgate-stamp-key" && object.type == "Opaque" && oldObject == null ||
      variables.resource == "/configmaps" && variables.own in ["healthgate-policy", "healthgate-report"] ||
      variables.resource == "coordination.k8s.io/leases" && variables.own == "healthgate" ||
      variables.resource in ["/events", "events.k8s.io/events"] ||
      variables.resource in ["resources.gardener.cloud/managedresources", "extensions.gardener.cloud/clusters"] &&
      oldObject != null && object.metadata.generation == oldObject.metadata.generation
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
  {{- if include "healthgate.byGardenlet" . }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
  {{- end }}
spec:
  policyName: healthgate
  validationActions: [Deny]
{{- end }}
