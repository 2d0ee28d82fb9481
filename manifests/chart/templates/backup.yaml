{{- if ne (include "healthgate.part" .) "runtime" }}
# The server keeps a copy of the policy here, for a replica that starts while the policy is deleted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: healthgate-policy
  {{- include "healthgate.metadata" . | nindent 2 }}
  # A resource manager would otherwise empty it again.
  annotations: {resources.gardener.cloud/ignore: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate-policy
  {{- include "healthgate.metadata" . | nindent 2 }}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [healthgate-policy], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate-policy
  {{- include "healthgate.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate-policy}
subjects: [{{ include "healthgate.account" . }}]
{{- end }}
