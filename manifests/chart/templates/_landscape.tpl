{{/* A seed's link to the garden, through which it shares verdicts. */}}

{{- define "healthgate.gardenKubeconfigSecretName" -}}
{{ .Values.landscape.kubeconfigSecretName | default ((.Values.gardener).garden).genericKubeconfigSecretName | default "" }}
{{- end }}

{{/* The Seed's name, or nothing if there is no link. */}}
{{- define "healthgate.seedName" -}}
{{- $seed := has "seed" (include "healthgate.roles" . | splitList ",") }}
{{- $kubeconfig := include "healthgate.gardenKubeconfigSecretName" . }}
{{- if .Values.landscape.seedName }}
{{- if not $seed }}{{ fail "landscape.seedName needs the role seed" }}{{ end }}
{{- if not $kubeconfig }}{{ fail "landscape.seedName needs landscape.kubeconfigSecretName" }}{{ end }}
{{- .Values.landscape.seedName }}
{{- else if .Values.gardener }}
{{- if and $seed $kubeconfig }}{{ (.Values.gardener.seed).name | default "" }}{{ end }}
{{- else if or $kubeconfig .Values.landscape.tokenSecretName }}
{{- fail "landscape.kubeconfigSecretName and landscape.tokenSecretName need landscape.seedName" }}
{{- end }}
{{- end }}

{{/* Gardener's generic garden kubeconfig looks for its token here. */}}
{{- define "healthgate.gardenKubeconfigDir" -}}
/var/run/secrets/gardener.cloud/garden/generic-kubeconfig
{{- end }}

{{/* The Secrets are optional, since the token comes from the garden and a seed must start while that is away. */}}
{{- define "healthgate.gardenKubeconfigVolume" -}}
name: garden-kubeconfig
projected:
  sources:
  - secret:
      name: {{ include "healthgate.gardenKubeconfigSecretName" . | quote }}
      items: [{key: kubeconfig, path: kubeconfig}]
      optional: true
  {{- with .Values.landscape.tokenSecretName | default (.Values.gardener | empty | ternary "" "garden-access-healthgate") }}
  - secret:
      name: {{ quote . }}
      items: [{key: token, path: token}]
      optional: true
  {{- end }}
{{- end }}

{{/* An annotation that keeps Gardener's garbage collector from the kubeconfig, also once a newer one has replaced it. */}}
{{- define "healthgate.gardenKubeconfigReference" -}}
{{- $name := include "healthgate.gardenKubeconfigSecretName" . -}}
reference.resources.gardener.cloud/secret-{{ sha256sum $name | trunc 8 }}: {{ quote $name }}
{{- end }}
