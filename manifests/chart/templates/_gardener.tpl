{{/* What follows from the values "gardener.*", which gardenlet and gardener-operator inject. Each is empty for "no". */}}

{{/* Which part of an installation for the virtual garden this is: "application" or "runtime". */}}
{{- define "healthgate.part" -}}
{{- $virtual := (.Values.gardener).virtualCluster }}
{{- if not .Values.gardener }}{{ .Values.virtualGarden.part }}
{{- else if .Values.virtualGarden.part }}{{ fail "virtualGarden.part: leave it empty, since Gardener says which part it installs" }}
{{- else if ($virtual).serviceAccount }}application
{{- else if ($virtual).namespace }}runtime
{{- else if .Values.gardener.runtimeCluster }}{{ fail "healthgate serves the garden as an Extension's admission, so remove runtimeClusterValues" }}
{{- end }}
{{- end }}

{{- define "healthgate.byGardenlet" -}}
{{- if and .Values.gardener (not (include "healthgate.part" .)) }}true{{ end }}
{{- end }}

{{/* NAMESPACE/NAME of the ManagedResource that deploys the pods. gardenlet names the namespace after it. */}}
{{- define "healthgate.ownManagedResource" -}}
{{- if or .Values.ownManagedResource (not .Values.gardener) }}{{ .Values.ownManagedResource }}
{{- else if include "healthgate.byGardenlet" . }}garden/{{ trimPrefix "extension-" .Release.Namespace }}
{{- else }}garden/extension-admission-runtime-{{ .Release.Name }}
{{- end }}
{{- end }}

{{/* The server's account in the cluster that it guards, as an RBAC subject. */}}
{{- define "healthgate.account" -}}
{{- $account := ((.Values.gardener).virtualCluster).serviceAccount | default (dict "name" "healthgate" "namespace" .Release.Namespace) -}}
{kind: ServiceAccount, name: {{ quote $account.name }}, namespace: {{ quote $account.namespace }}}
{{- end }}

{{- define "healthgate.username" -}}
{{- with include "healthgate.account" . | fromYaml }}system:serviceaccount:{{ .namespace }}:{{ .name }}{{ end }}
{{- end }}

{{- define "healthgate.priorityClassName" -}}
{{- if or .Values.priorityClassName (not .Values.gardener) }}{{ .Values.priorityClassName }}
{{- else }}{{ (.Values.gardener.runtimeCluster).priorityClassName | default "gardener-system-900" }}
{{- end }}
{{- end }}

{{/*
Gardener runs no uninstall hook, so the stopping pods clean up. But the resource manager deletes all objects at once.
These fields make it leave an object for as long as the pods may take, and then remove the finalizer itself.
*/}}
{{- define "healthgate.outlastPods" -}}
finalizers: [healthgate.dev/clean-up]
annotations: {resources.gardener.cloud/finalize-deletion-after: {{ .Values.cleanUpSeconds }}s}
{{- end }}
