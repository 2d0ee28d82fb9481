apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: settings
  namespace: shoot--demo--a
spec:
  class: seed
  secretRefs:
  - name: settings
---
apiVersion: v1
kind: Secret
metadata:
  name: settings
  namespace: shoot--demo--a
stringData:
  objects.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: shoot--demo--a
    data:
      level: info
