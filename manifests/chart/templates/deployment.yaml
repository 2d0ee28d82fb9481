{{- if ne (include "healthgate.part" .) "application" }}
{{- $source := .Values.certificates.source }}
{{- $part := include "healthgate.part" . }}
{{- $seedName := include "healthgate.seedName" . }}
{{- /* gardener-operator mounts the virtual garden's kubeconfig itself. */}}
{{- $mountsKubeconfig := .Values.virtualGarden.part }}
{{- $annotations := .Values.podAnnotations }}
{{- if $seedName }}{{ $annotations = merge (include "healthgate.gardenKubeconfigReference" . | fromYaml) $annotations }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: healthgate
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: healthgate
    {{- if include "healthgate.byGardenlet" . }}
    extensions.gardener.cloud/inject-garden-kubeconfig: "false"
    {{- end }}
  annotations:
    {{- include "healthgate.skipHealthCheck" . | nindent 4 }}
    {{- if $seedName }}
    {{- include "healthgate.gardenKubeconfigReference" . | nindent 4 }}
    {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "healthgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "healthgate.selector" . | nindent 8 }}
        {{- include "healthgate.egressLabels" . | nindent 8 }}
      {{- with $annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "healthgate.pod" . | nindent 6 }}
      {{- if .Values.gardener }}
      terminationGracePeriodSeconds: {{ .Values.cleanUpSeconds }}
      {{- end }}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "healthgate.selector" $ | nindent 12 }}
      {{- end }}
      containers:
      - name: healthgate
        image: {{ include "healthgate.image" . }}
        command: [/webhook]
        args:
        - --namespace={{ ((.Values.gardener).virtualCluster).namespace | default .Release.Namespace }}
        - --roles={{ include "healthgate.roles" . }}
        - --owner-cluster-role=healthgate
        - --shutdown-delay=5s
        - --report-spool=/var/spool/healthgate/report.json
        - --rush-memory-mib={{ min (mul .Values.resources.memoryMiB 2) (div (mul .Values.resources.memoryLimitMiB 3) 4) }}
        {{- with include "healthgate.url" . }}
        - {{ printf "--url=%s" . | quote }}
        {{- else }}
        - --service-port={{ .Values.service.port }}
        {{- end }}
        {{- if $part }}
        - --kubeconfig={{ include "healthgate.kubeconfigDir" . }}/kubeconfig
        {{- end }}
        {{- if $seedName }}
        - {{ printf "--seed-name=%s" $seedName | quote }}
        - --garden-kubeconfig={{ include "healthgate.gardenKubeconfigDir" . }}/kubeconfig
        {{- end }}
        {{- if include "healthgate.retriesShoots" . }}
        - --retry-failed-shoots
        {{- end }}
        {{- if .Values.failClosed }}
        - --fail-closed
        {{- end }}
        {{- with include "healthgate.ownManagedResource" . }}
        - {{ printf "--own-managed-resource=%s" . | quote }}
        {{- end }}
        {{- if .Values.gardener }}
        - --clean-up-on-removal
        {{- end }}
        {{- /* The kubelet would expand $(NAME) and $$, so JSON's escape stands for each dollar sign. */}}
        {{- with .Values.policy }}
        - {{ toJson . | replace "$" `\u0024` | printf "--policy=%s" | toJson }}
        {{- end }}
        {{- if ne $source "builtIn" }}
        - --cert-dir=/etc/healthgate/certs
        {{- end }}
        {{- /* cert-manager injects only into its own cluster. */}}
        {{- if and (eq $source "certManager") (not $part) }}
        - --inject-ca-from={{ .Release.Namespace }}/healthgate
        {{- end }}
        {{- if .Values.clientAuth.caSecretName }}
        - --client-ca-file=/etc/healthgate/clients/ca.crt
        {{- end }}
        {{- with .Values.clientAuth.commonName }}
        - {{ printf "--client-name=%s" . | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - {name: GOGC, value: "400"}
        - {name: GOMEMLIMIT, value: {{ div (mul .Values.resources.memoryMiB 3) 4 }}MiB}
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          initialDelaySeconds: 15
          timeoutSeconds: 5
        resources:
          requests: {cpu: {{ quote .Values.resources.cpu }}, memory: {{ .Values.resources.memoryMiB }}Mi}
          limits: {memory: {{ .Values.resources.memoryLimitMiB }}Mi}
        securityContext:
          {{- include "healthgate.securityContext" . | nindent 10 }}
        volumeMounts:
        - {name: spool, mountPath: /var/spool/healthgate}
        {{- if ne $source "builtIn" }}
        - {name: certs, mountPath: /etc/healthgate/certs, readOnly: true}
        {{- end }}
        {{- if .Values.clientAuth.caSecretName }}
        - {name: clients, mountPath: /etc/healthgate/clients, readOnly: true}
        {{- end }}
        {{- if $mountsKubeconfig }}
        - {name: kubeconfig, mountPath: {{ include "healthgate.kubeconfigDir" . }}, readOnly: true}
        {{- end }}
        {{- if $seedName }}
        - {name: garden-kubeconfig, mountPath: {{ include "healthgate.gardenKubeconfigDir" . }}, readOnly: true}
        {{- end }}
      volumes:
      # The cluster autoscaler would keep a node for a volume on its disk, but not for one in memory.
      - {name: spool, emptyDir: {medium: Memory, sizeLimit: 20Mi}}
      {{- if eq $source "files" }}
      - name: certs
        secret: {secretName: {{ required "certificates.secretName is needed for the source files" .Values.certificates.secretName | quote }}}
      {{- else if eq $source "certManager" }}
      - name: certs
        secret: {secretName: healthgate-serving}
      {{- end }}
      {{- with .Values.clientAuth.caSecretName }}
      - name: clients
        secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
      {{- end }}
      {{- if $mountsKubeconfig }}
      - {{ include "healthgate.kubeconfigVolume" . | indent 8 | trim }}
      {{- end }}
      {{- if $seedName }}
      - {{ include "healthgate.gardenKubeconfigVolume" . | indent 8 | trim }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "healthgate.selector" . | nindent 6 }}
{{- end }}
