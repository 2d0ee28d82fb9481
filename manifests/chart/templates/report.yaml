{{- $roles := include "healthgate.roles" . | splitList "," }}
{{- if and (ne (include "healthgate.part" .) "runtime") (or (has "seed" $roles) (has "garden" $roles)) }}
# The replicas count their decisions here, for "kubectl healthgate report". It names the objects of all tenants.
apiVersion: v1
kind: ConfigMap
metadata:
  name: healthgate-report
  {{- include "healthgate.metadata" . | nindent 2 }}
  # A resource manager would otherwise empty it again.
  annotations: {resources.gardener.cloud/ignore: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate-report
  {{- include "healthgate.metadata" . | nindent 2 }}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [healthgate-report], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate-report
  {{- include "healthgate.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate-report}
subjects: [{{ include "healthgate.account" . }}]
{{- end }}
