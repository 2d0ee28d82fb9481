apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  annotations:
    rendered-for: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "resources.gardener.cloud/v1alpha1/ManagedResource" }} {{ .Release.IsUpgrade }}
spec:
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server}
    spec:
      containers:
      - name: main
        image: registry.example/server:{{ .Values.tag }}
        envFrom:
        - secretRef: {name: password}
---
# It has no rules, so nothing calls it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Namespace }}-admission
webhooks:
- name: hooks.e2e.example
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: {{ .Release.Namespace }}, name: server}
