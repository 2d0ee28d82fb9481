{{- if ne (include "healthgate.part" .) "application" }}
apiVersion: v1
kind: Service
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
  # From these, Gardener makes the policies that let API servers and Prometheus in.
  annotations:
    {{- if include "healthgate.part" . }}
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: '[{"port":9443,"protocol":"TCP"}]'
    networking.resources.gardener.cloud/from-all-garden-scrape-targets-allowed-ports: '[{"port":8080,"protocol":"TCP"}]'
    {{- else }}
    networking.resources.gardener.cloud/from-world-to-ports: '[{"port":9443,"protocol":"TCP"}]'
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: '[{"port":8080,"protocol":"TCP"}]'
    {{- end }}
    {{- if ne .Release.Namespace "garden" }}
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
    {{- end }}
spec:
  selector:
    {{- include "healthgate.selector" . | nindent 4 }}
  ports:
  - {name: webhook, port: {{ .Values.service.port }}, targetPort: 9443}
  - {name: metrics, port: 8080, targetPort: 8080}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: healthgate}
  policyTypes: [Ingress, Egress]
  # No selector can name an API server, so these go by port.
  ingress:
  - ports: [{port: 9443}, {port: 8080}]
  egress:
  - ports:
    {{- range .Values.networkPolicy.apiServerPorts }}
    - {port: {{ . }}}
    {{- end }}
  # DNS, also where OpenShift and Gardener have it.
  - ports:
    {{- range list 53 5353 8053 }}
    - {port: {{ . }}, protocol: UDP}
    - {port: {{ . }}, protocol: TCP}
    {{- end }}
{{- end }}
{{- end }}
