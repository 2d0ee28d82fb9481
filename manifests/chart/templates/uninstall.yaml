{{- /* Whatever applies this chart for a ManagedResource may know no hooks, and would run the Job at once. */}}
{{- if and (ne (include "healthgate.part" .) "application") (not (include "healthgate.ownManagedResource" .)) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: healthgate-uninstall
  {{- include "healthgate.metadata" . | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- include "healthgate.skipHealthCheck" . | nindent 4 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        app.kubernetes.io/name: healthgate
        app.kubernetes.io/component: uninstall
        {{- include "healthgate.egressLabels" . | nindent 8 }}
    spec:
      {{- include "healthgate.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
      - name: uninstall
        image: {{ include "healthgate.image" . }}
        command: [/kubectl-healthgate]
        args:
        - uninstall
        - --roles={{ include "healthgate.roles" . }}
        {{- if include "healthgate.part" . }}
        - --kubeconfig={{ include "healthgate.kubeconfigDir" . }}/kubeconfig
        volumeMounts:
        - {name: kubeconfig, mountPath: {{ include "healthgate.kubeconfigDir" . }}, readOnly: true}
        {{- end }}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          {{- include "healthgate.securityContext" . | nindent 10 }}
      {{- if include "healthgate.part" . }}
      volumes:
      - {{ include "healthgate.kubeconfigVolume" . | indent 8 | trim }}
      {{- end }}
{{- end }}
