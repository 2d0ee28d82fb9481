{{- if include "healthgate.scraped" . }}
{{- $of := include "healthgate.part" . | empty | ternary "seed" "garden" }}
{{- /* A seed in the garden's runtime cluster shares the garden's Plutono, so the two dashboards need different names. */}}
{{- $plutono := (.Values.gardener.clusterTypes).gardenRuntimeCluster | empty | ternary $of "garden" }}
{{- $dashboard := omit (.Files.Get "monitoring/dashboard.json" | fromJson) "templating" }}
{{- $_ := mergeOverwrite $dashboard (dict "uid" (print "healthgate-" $of) "title" (printf "healthgate (%s)" $of) "schemaVersion" 27) }}
{{- /* Plutono is a fork of Grafana 7, in which a panel names its data source with a string. */}}
{{- range $dashboard.panels }}{{ $_ := set . "datasource" (print "prometheus-" (include "healthgate.prometheus" $)) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: healthgate-dashboard-{{ $of }}
  namespace: garden
  labels:
    app.kubernetes.io/name: healthgate
    dashboard.monitoring.gardener.cloud/{{ $plutono }}: "true"
data:
  healthgate-{{ $of }}.json: {{ toJson $dashboard | toJson }}
{{- end }}
