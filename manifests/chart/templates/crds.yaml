{{- /* Helm installs the folder crds by itself. Gardener renders only templates. */}}
{{- if and .Values.gardener (ne (include "healthgate.part" .) "runtime") }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
---
{{ $.Files.Get $path | trimPrefix "---\n" }}
{{- end }}
{{- end }}
