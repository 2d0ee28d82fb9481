{{- if ne (include "healthgate.part" .) "runtime" }}
{{- $roles := include "healthgate.roles" . | splitList "," }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
  {{- if include "healthgate.byGardenlet" . }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
  {{- end }}
rules:
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies], verbs: [get, list, watch, create, patch]}
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies/status], verbs: [patch]}
- {apiGroups: [healthgate.dev], resources: [releases], verbs: [get, list, watch, create, update, delete]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [healthgate]
  verbs: [get, list, watch, update, delete]
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [healthgate], verbs: [get]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- if or (has "seed" $roles) (has "garden" $roles) }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{- end }}

{{- if and (include "healthgate.byGardenlet" .) (not (has "seed" $roles)) }}
# A stopping pod reads this to tell a removal from a restart.
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], resourceNames: [{{ include "healthgate.ownManagedResource" . | base | quote }}], verbs: [get]}
{{- end }}

{{- if has "garden" $roles }}
# The role "garden".
- {apiGroups: [core.gardener.cloud], resources: [cloudprofiles, namespacedcloudprofiles, seeds, shoots], verbs: [get, list, watch]}
- {apiGroups: [core.gardener.cloud], resources: [shoots/status], verbs: [patch]}
- {apiGroups: [seedmanagement.gardener.cloud], resources: [managedseeds], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports/status], verbs: [patch]}
{{- if include "healthgate.retriesShoots" . }}
- {apiGroups: [core.gardener.cloud], resources: [shoots], verbs: [patch]}
{{- end }}
{{- end }}

{{- if has "seed" $roles }}
{{- $extensions := list "backupbuckets" "backupentries" "bastions" "containerruntimes" "controlplanes" "dnsrecords" "extensions" "infrastructures" "networks" "operatingsystemconfigs" "workers" }}
# The role "seed".
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [""], resources: [limitranges, resourcequotas, services], verbs: [get, list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], verbs: [get, list, watch, patch]}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources/status], verbs: [patch]}
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters, {{ join ", " $extensions }}]
  verbs: [get, list, watch]
- apiGroups: [extensions.gardener.cloud]
  resources: [{{ join "/status, " $extensions }}/status]
  verbs: [patch]
{{- /* The objects of a CRD are listed when it drops a field. Kubernetes' own kinds never are. */}}
{{- $builtIn := `^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$` }}
{{- range $group, $resources := .Values.readable }}
{{- if $resources }}
- {apiGroups: [{{ quote $group }}], resources: {{ toJson $resources }}, verbs: [get{{ if not (regexMatch $builtIn $group) }}, list{{ end }}]}
{{- end }}
{{- end }}
{{- range $group, $resources := .Values.dryRuns.resources }}
{{- if or (has $group (list "*" "rbac.authorization.k8s.io" "admissionregistration.k8s.io")) (regexMatch "[*/]" (join "," $resources)) }}
{{- fail (printf "dryRuns.resources: %q cannot be guarded: no wildcards, subresources, RBAC or admission kinds" $group) }}
{{- end }}
{{- if $resources }}
- {apiGroups: [{{ quote $group }}], resources: {{ toJson $resources }}, verbs: [get{{ if $.Values.dryRuns.enabled }}, create, update{{ end }}]}
{{- end }}
{{- end }}
{{- end }}

{{- if has "remediation" $roles }}
# The role "remediation".
- {apiGroups: [config.openshift.io], resources: [clusterversions], verbs: [get, list, watch]}
- {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigpools], verbs: [list, watch]}
- {apiGroups: [machine.openshift.io, machine.sapcloud.io], resources: [machines], verbs: [list]}
- {apiGroups: [""], resources: [nodes], verbs: [list]}
- {apiGroups: [monitoring.coreos.com], resources: [prometheusrules], verbs: [get, list, watch]}
- {apiGroups: [machine.openshift.io, cluster.x-k8s.io], resources: [machinehealthchecks], verbs: [get, list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters, machinedeployments, machines], verbs: [get, list, watch]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: ["*"], verbs: [get]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: [kubeadmcontrolplanes], verbs: [list, watch]}
- {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machinesets], verbs: [list, watch, patch]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get, list, watch, patch]}
- {apiGroups: [extensions.gardener.cloud], resources: [workers], verbs: [list, watch]}
{{- if .Values.managedRemediation }}
# OpenShift asks this of whoever makes the policy an object's controller.
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies/finalizers], verbs: [update]}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
  {{- if include "healthgate.byGardenlet" . }}
  {{- include "healthgate.outlastPods" . | nindent 2 }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: healthgate}
subjects: [{{ include "healthgate.account" . }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [healthgate], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- $stamps := or (has "seed" $roles) (has "garden" $roles) }}
{{- $issues := eq .Values.certificates.source "builtIn" }}
{{- if or $stamps $issues }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}
{{- if $stamps }}
- {apiGroups: [""], resources: [secrets], resourceNames: [healthgate-stamp-key], verbs: [get]}
{{- end }}
{{- if $issues }}
- {apiGroups: [""], resources: [secrets], resourceNames: [healthgate-certs], verbs: [get, patch]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate}
subjects: [{{ include "healthgate.account" . }}]
{{- if and .Values.managedRemediation (has "remediation" $roles) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate-managed-remediation
  namespace: openshift-machine-api
  labels: {app.kubernetes.io/name: healthgate}
rules:
- {apiGroups: [machine.openshift.io], resources: [machinehealthchecks], verbs: [create]}
- {apiGroups: [machine.openshift.io], resources: [machinehealthchecks], resourceNames: [healthgate-workers], verbs: [delete]}
- {apiGroups: [monitoring.coreos.com], resources: [prometheusrules], verbs: [create]}
- {apiGroups: [monitoring.coreos.com], resources: [prometheusrules], resourceNames: [healthgate-remediation], verbs: [patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate-managed-remediation
  namespace: openshift-machine-api
  labels: {app.kubernetes.io/name: healthgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate-managed-remediation}
subjects: [{{ include "healthgate.account" . }}]
{{- end }}
{{- end }}
