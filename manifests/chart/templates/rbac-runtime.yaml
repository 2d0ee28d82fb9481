{{- if and .Values.gardener (eq (include "healthgate.part" .) "runtime") }}
# The one right in the runtime cluster. It lets a stopping pod tell a removal from a restart.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
rules:
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  resourceNames: [{{ include "healthgate.ownManagedResource" . | base | quote }}]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate}
subjects: [{{ include "healthgate.account" . }}]
{{- end }}
