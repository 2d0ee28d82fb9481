{{- if include "healthgate.prometheus" . }}
{{- $file := include "healthgate.scraped" . | empty | ternary "monitoring/not-scraped.yaml" "monitoring/alerts.yaml" }}
{{- $groups := (.Files.Get $file | fromYaml).groups }}
{{- /* Gardener's Alertmanagers route by visibility, and group by service. */}}
{{- $labels := dict "visibility" "operator" "service" "healthgate" "type" (include "healthgate.part" . | empty | ternary "seed" "garden") }}
{{- range $groups }}{{ range .rules }}{{ $_ := merge .labels $labels }}{{ end }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "healthgate.prometheusMetadata" . | nindent 2 }}
spec:
  groups:
  {{- toYaml $groups | nindent 2 }}
{{- end }}
