# The update: a new image for "api" alone. Check it with --now 2026-03-01T12:00:00Z.
apiVersion: v1
kind: Secret
metadata:
  name: addon-new
  namespace: shoot--demo--a
immutable: true
stringData:
  data.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: api
      namespace: shoot--demo--a
    spec:
      replicas: 2
      selector:
        matchLabels:
          app: api
      template:
        metadata:
          labels:
            app: api
        spec:
          containers:
          - name: api
            image: registry.example/api:2
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: worker
      namespace: shoot--demo--a
    spec:
      replicas: 2
      selector:
        matchLabels:
          app: worker
      template:
        metadata:
          labels:
            app: worker
        spec:
          containers:
          - name: worker
            image: registry.example/worker:1
---
apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: addon
  namespace: shoot--demo--a
  generation: 1
spec:
  class: seed
  secretRefs:
  - name: addon-new
