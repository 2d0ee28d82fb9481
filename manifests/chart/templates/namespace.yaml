{{- if .Values.createNamespace }}
{{- if has .Release.Namespace (list "garden" "istio-system" "kube-system") }}
{{- fail (printf "createNamespace: %q is not healthgate's, and its Pod Security label would stop the other pods there" .Release.Namespace) }}
{{- end }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  labels:
    networking.gardener.cloud/access-target-apiserver: allowed
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
