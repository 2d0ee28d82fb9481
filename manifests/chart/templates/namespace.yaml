{{- if .Values.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  labels:
    networking.gardener.cloud/access-target-apiserver: allowed
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
