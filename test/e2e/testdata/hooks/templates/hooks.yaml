apiVersion: v1
kind: Secret
metadata:
  name: password
  annotations:
    helm.sh/hook: pre-install
data:
  PASSWORD: {{ randAlphaNum 20 | b64enc }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: patch
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- range $name, $events := dict "patch" "post-install,post-upgrade" "check" "post-install" "cleanup" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: patch
      containers:
      - name: main
        image: registry.example/{{ $name }}:{{ $.Values.hookTag }}
        args: [--webhook-name={{ $.Release.Namespace }}-admission]
{{- end }}
