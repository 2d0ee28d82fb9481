{{- if and .Values.gardener (include "healthgate.seedName" .) (not .Values.landscape.tokenSecretName) }}
# gardenlet creates this account in the garden, and keeps a token of it here. The account that it would inject has a
# name that begins with "extension-", and with that most of gardenlet's own rights.
apiVersion: v1
kind: Secret
metadata:
  name: garden-access-healthgate
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: healthgate
    resources.gardener.cloud/purpose: token-requestor
    resources.gardener.cloud/class: garden
  annotations:
    serviceaccount.resources.gardener.cloud/name: healthgate
    serviceaccount.resources.gardener.cloud/namespace: {{ printf "seed-%s" (include "healthgate.seedName" .) | quote }}
    serviceaccount.resources.gardener.cloud/labels: '{"healthgate.dev/seed":"true"}'
    # The resource manager would otherwise take the token out again.
    resources.gardener.cloud/ignore: "true"
type: Opaque
{{- end }}
