{{/* Which of Gardener's Prometheuses is to watch the pods, if any. On a seed, only "aggregate" has an Alertmanager. */}}
{{- define "healthgate.prometheus" -}}
{{- if and .Values.gardener .Values.monitoring.enabled }}
{{- if eq (include "healthgate.part" .) "runtime" }}garden{{ else if .Values.gardener.seed }}aggregate{{ end }}
{{- end }}
{{- end }}

{{/* Not empty unless gardenlet would count a pod that cannot be scraped against SeedSystemComponentsHealthy. */}}
{{- define "healthgate.scraped" -}}
{{- $counted := (((.Values.gardener).gardenlet).featureGates).PrometheusHealthChecks }}
{{- if and (include "healthgate.prometheus" .) (or (not $counted) .Values.monitoring.despiteHealthChecks) }}true{{ end }}
{{- end }}

{{/* Prometheus selects by the label. The prefix of the name is Gardener's convention. */}}
{{- define "healthgate.prometheusMetadata" -}}
name: {{ include "healthgate.prometheus" . }}-healthgate
namespace: {{ quote .Release.Namespace }}
labels: {app.kubernetes.io/name: healthgate, prometheus: {{ include "healthgate.prometheus" . }}}
{{- end }}
