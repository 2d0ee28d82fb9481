apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: api
  namespace: shoot--demo--a
spec:
  class: seed
  secretRefs:
  - name: api
---
apiVersion: v1
kind: Secret
metadata:
  name: api
  namespace: shoot--demo--a
stringData:
  objects.yaml: |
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
            ports:
            - containerPort: http
