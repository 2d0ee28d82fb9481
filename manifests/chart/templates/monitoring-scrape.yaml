{{- if include "healthgate.scraped" . }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "healthgate.prometheusMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: healthgate}
  endpoints:
  - port: metrics
    metricRelabelings:
    - action: keep
      sourceLabels: [__name__]
      regex: healthgate_.+|leader_election_master_status|process_.+
{{- if include "healthgate.byGardenlet" . }}
---
# Gardener's own policies let the seed Prometheus reach an extension's namespace, but not the aggregate one.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: egress-to-healthgate-metrics
  namespace: garden
  labels: {app.kubernetes.io/name: healthgate}
spec:
  podSelector:
    matchLabels: {observability.gardener.cloud/app: prometheus-aggregate}
  policyTypes: [Egress]
  egress:
  - ports: [{port: 8080}]
    to:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
      podSelector:
        matchLabels: {app.kubernetes.io/name: healthgate}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ingress-to-healthgate-metrics
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: healthgate}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: 8080}]
    from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: garden}
      podSelector:
        matchLabels: {observability.gardener.cloud/app: prometheus-aggregate}
{{- end }}
{{- end }}
