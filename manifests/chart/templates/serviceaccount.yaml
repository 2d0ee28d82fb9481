{{- /* In the virtual garden, gardener-operator brings the account. */}}
{{- if not ((.Values.gardener).virtualCluster).serviceAccount }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
  {{- if include "healthgate.byGardenlet" . }}
  # The stopping pods need it to clean up. It goes with the namespace, which gardenlet deletes last.
  annotations: {resources.gardener.cloud/keep-object: "true"}
  {{- else if .Values.gardener }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
  {{- end }}
{{- end }}
