# The update: a new payload in which "replicas" is indented by one blank too many.
apiVersion: v1
kind: Secret
metadata:
  name: addon-new
  namespace: shoot--demo--a
immutable: true
stringData:
  data.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: shoot--demo--a
    data:
      value: '1'
    ---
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
