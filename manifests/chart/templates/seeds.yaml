{{- if and (ne (include "healthgate.part" .) "runtime") (has "garden" (include "healthgate.roles" . | splitList ",")) }}
# What each seed's healthgate may do in the garden. gardener-controller-manager binds it to the accounts with the label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: healthgate-seed
  labels:
    app.kubernetes.io/name: healthgate
    authorization.gardener.cloud/custom-extensions-permissions: "true"
  annotations:
    authorization.gardener.cloud/extensions-serviceaccount-selector: '{"matchLabels":{"healthgate.dev/seed":"true"}}'
rules:
- {apiGroups: [healthgate.dev], resources: [releases], verbs: [list, watch]}
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports], verbs: [create]}
- {apiGroups: [healthgate.dev], resources: [seedreports], resourceNames: [healthgate], verbs: [get, update]}
---
# That binding holds in all namespaces. It can take in any account of a seed's namespace, and those of self-hosted
# shoots' extensions.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-seed-reports
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [healthgate.dev], apiVersions: ["*"], resources: [seedreports], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: by-an-account-that-gardener-may-bind
    expression: request.userInfo.username.matches("^system:serviceaccount:(seed-|[^:]+:extension-shoot--)")
  validations:
  - reason: Forbidden
    message: a SeedReport may be written only by the account healthgate of its own namespace
    expression: request.userInfo.username == "system:serviceaccount:" + request.namespace + ":healthgate"
---
{{ include "healthgate.policyBinding" "healthgate-seed-reports" }}
---
# A project's members may label its accounts, and the Releases name the Shoots of other projects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-seed-accounts
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {healthgate.dev/seed: "true"}
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [serviceaccounts], operations: [CREATE, UPDATE]}
  validations:
  - reason: Forbidden
    message: the label healthgate.dev/seed is only for the account healthgate in a seed's namespace
    expression: >-
      object.metadata.?labels[?"healthgate.dev/seed"].orValue("") != "true" ||
      request.namespace.startsWith("seed-") && object.metadata.name == "healthgate"
---
{{ include "healthgate.policyBinding" "healthgate-seed-accounts" }}
{{- end }}
