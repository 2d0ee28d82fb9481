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
  - name: labelsBefore
    expression: oldObject.metadata.?labels.orValue({})
  - name: labelsAfter
    expression: object.metadata.?labels.orValue({})
  # Gardener sets these labels anew at each update, whatever the request says.
  - name: recomputed
    expression: >-
      "^(extensions|provider|dnsrecord|networking|operatingsystemconfig|containerruntime|selfhostedshootexposure)[.]extensions[.]gardener[.]cloud/" +
      "|^name[.]seed[.]gardener[.]cloud/|^shoot[.]gardener[.]cloud/self-hosted$"
  - name: operation
    expression: variables.after[?"gardener.cloud/operation"].orValue("")
  validations:
  - reason: Forbidden
    message: healthgate may not change a Shoot's spec
    expression: object.spec == oldObject.spec
  - reason: Forbidden
    message: healthgate may not change a Shoot's labels, finalizers or owners
    expression: >-
      [variables.labelsBefore, variables.labelsAfter].all(labels, labels.all(key,
        key.matches(variables.recomputed) || variables.labelsBefore[?key] == variables.labelsAfter[?key])) &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
  - reason: Forbidden
    message: healthgate may annotate a Shoot only with gardener.cloud/operation=retry
    expression: >-
      [variables.before, variables.after].all(annotations, annotations.all(key,
        key == "gardener.cloud/operation" || variables.before[?key] == variables.after[?key])) &&
      (object.metadata.generation == oldObject.metadata.generation
        ? variables.operation == "retry" || variables.operation == variables.before[?"gardener.cloud/operation"].orValue("")
        : oldObject.?status.?lastOperation.?state.orValue("") == "Failed" && variables.operation == "")
---
{{ include "healthgate.policyBinding" "healthgate-shoots" }}
{{- end }}
