{{- /* In the virtual garden, gardener-operator brings the account. */}}
{{- if not ((.Values.gardener).virtualCluster).serviceAccount }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
{{- end }}
