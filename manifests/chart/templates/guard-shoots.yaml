{{- if and (ne (include "healthgate.part" .) "runtime") (include "healthgate.retriesShoots" .) }}
# The right to patch Shoots is only for the annotation gardener.cloud/operation=retry. On a Failed Shoot,
# gardener-apiserver has removed that annotation and raised the generation before this policy sees the object. The
# status subresource cannot change the spec, but it does take metadata, so there it may write only its own annotations.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-shoots
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [core.gardener.cloud], apiVersions: ["*"], resources: [shoots, shoots/status], operations: [UPDATE]}
  matchConditions:
  - name: by-healthgate
    expression: request.userInfo.username == "{{ include "healthgate.username" . }}"
  variables:
  - name: status
    expression: request.?subResource.orValue("") == "status"
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
  # The annotations that are added, changed or removed.
  - name: annotated
    expression: >-
      variables.before.filter(key, !(key in variables.after)) +
      variables.after.filter(key, !(key in variables.before) || variables.before[key] != variables.after[key])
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
    expression: variables.status || object.spec == oldObject.spec
  - reason: Forbidden
    message: healthgate may not change a Shoot's labels, finalizers or owners
    expression: >-
      [variables.labelsBefore, variables.labelsAfter].all(labels, labels.all(key,
        key.matches(variables.recomputed) || variables.labelsBefore[?key] == variables.labelsAfter[?key])) &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
  - reason: Forbidden
    message: through a Shoot's status, healthgate may write only annotations under healthgate.dev/
    expression: '!variables.status || variables.annotated.all(key, key.startsWith("healthgate.dev/"))'
  - reason: Forbidden
    message: healthgate may annotate a Shoot only with gardener.cloud/operation=retry
    expression: >-
      variables.status || variables.annotated.all(key, key == "gardener.cloud/operation") &&
      (object.metadata.generation == oldObject.metadata.generation
        ? variables.operation == "retry" || variables.operation == variables.before[?"gardener.cloud/operation"].orValue("")
        : oldObject.?status.?lastOperation.?state.orValue("") == "Failed" && variables.operation == "")
---
{{ include "healthgate.policyBinding" "healthgate-shoots" }}
{{- end }}
