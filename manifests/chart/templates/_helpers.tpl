{{/* A cluster has one healthgate, so no name depends on the release. */}}
{{- define "healthgate.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {app.kubernetes.io/name: healthgate}
{{- end }}

{{/*
An unhealthy ManagedResource in "garden" or "istio-system" stops every Shoot operation on the seed. So the resource
manager may judge healthgate's workloads only if their ManagedResource is known to be somewhere else.
*/}}
{{- define "healthgate.skipHealthCheck" -}}
{{- $counted := list "garden" "istio-system" }}
{{- $own := include "healthgate.ownManagedResource" . | splitList "/" | first }}
{{- $skip := or (not $own) (has $own $counted) (has .Release.Namespace $counted) -}}
resources.gardener.cloud/skip-health-check: {{ quote $skip }}
{{- end }}

{{- define "healthgate.selector" -}}
app.kubernetes.io/name: healthgate
app.kubernetes.io/component: server
{{- end }}

{{/* The virtual garden has no use for the other roles, nor has a seed for the role "garden". */}}
{{- define "healthgate.roles" -}}
{{- $roles := list }}
{{- range $role, $on := .Values.roles }}{{ if $on }}{{ $roles = append $roles $role }}{{ end }}{{ end }}
{{- if include "healthgate.byGardenlet" . }}{{ $roles = without $roles "garden" }}{{ end }}
{{- if include "healthgate.part" . }}garden{{ else }}{{ required "roles: turn on at least one" (join "," $roles) }}{{ end }}
{{- end }}

{{/* The virtual garden's API server cannot resolve a Service of its own, but is a pod of the cluster that has ours. */}}
{{- define "healthgate.url" -}}
{{- if and (include "healthgate.part" .) (not .Values.url) -}}
https://healthgate.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- else }}{{ .Values.url }}{{ end }}
{{- end }}

{{- define "healthgate.image" -}}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) -}}
{{ list $image .Values.image.digest | compact | join "@" | quote }}
{{- end }}

{{/* These let a pod out where Gardener denies all traffic. */}}
{{- define "healthgate.egressLabels" -}}
{{- $seed := contains "seed" (include "healthgate.roles" .) -}}
networking.gardener.cloud/to-dns: allowed
networking.gardener.cloud/to-runtime-apiserver: allowed
{{- if or $seed (include "healthgate.part" .) }}
networking.resources.gardener.cloud/to-{{ if ne .Release.Namespace "garden" }}garden-{{ end }}virtual-garden-kube-apiserver-tcp-443: allowed
{{- end }}
{{- if $seed }}
networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
{{- end }}
{{- if include "healthgate.seedName" . }}
networking.gardener.cloud/to-public-networks: allowed
networking.gardener.cloud/to-private-networks: allowed
{{- end }}
{{- end }}

{{/* What the server's pods share with the one that uninstalls. */}}
{{- define "healthgate.pod" -}}
serviceAccountName: healthgate
automountServiceAccountToken: {{ not .Values.virtualGarden.part }}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- with include "healthgate.priorityClassName" . }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "healthgate.securityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* Gardener's generic kubeconfig looks for its token here. */}}
{{- define "healthgate.kubeconfigDir" -}}
/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig
{{- end }}

{{- define "healthgate.kubeconfigVolume" -}}
name: kubeconfig
projected:
  sources:
  - secret:
      name: {{ required "virtualGarden.kubeconfigSecretName is needed for the part runtime" .Values.virtualGarden.kubeconfigSecretName | quote }}
      items: [{key: kubeconfig, path: kubeconfig}]
  {{- with .Values.virtualGarden.tokenSecretName }}
  - secret:
      name: {{ quote . }}
      items: [{key: token, path: token}]
  {{- end }}
{{- end }}

{{- define "healthgate.retriesShoots" -}}
{{- if and .Values.retryFailedShoots (has "garden" (include "healthgate.roles" . | splitList ",")) }}true{{ end }}
{{- end }}

{{/* Puts the ValidatingAdmissionPolicy of the given name in force. */}}
{{- define "healthgate.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {app.kubernetes.io/name: healthgate}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
