{{- if and (ne (include "healthgate.part" .) "runtime") (include "healthgate.retriesShoots" .) }}
# The right to patch Shoots is only for the annotation gardener.cloud/operation=retry. On a Failed Shoot,
# gardener-apiserver has removed that annotation and raised the generation before this policy sees the object.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-shoots
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [core.gardener.cloud], apiVersions: ["*"], resources: [shoots], operations: [UPDATE]}
  matchConditions:
  - name: by-healthgate
    expression: request.userInfo.username == "{{ include "healthgate.username" . }}"
  variables:
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
  - name: operation
    expression: variables.after[?"gardener.cloud/operation"]
  validations:
  - reason: Forbidden
    message: healthgate may not change a Shoot's spec
    expression: object.spec == oldObject.spec
  - reason: Forbidden
    message: healthgate may not change a Shoot's labels, finalizers or owners
    expression: >-
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
  - reason: Forbidden
    message: healthgate may annotate a Shoot only with gardener.cloud/operation=retry
    expression: >-
      [variables.before, variables.after].all(annotations, annotations.all(key,
        key == "gardener.cloud/operation" || variables.before[?key] == variables.after[?key])) &&
      (object.metadata.generation == oldObject.metadata.generation
        ? variables.operation in [optional.of("retry"), variables.before[?"gardener.cloud/operation"]]
        : oldObject.?status.?lastOperation.?state.orValue("") == "Failed" && !variables.operation.hasValue())
---
{{ include "healthgate.policyBinding" "healthgate-shoots" }}
{{- end }}
