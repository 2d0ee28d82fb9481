apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: storage
  namespace: shoot--demo--a
spec:
  class: seed
  secretRefs:
  - name: storage
---
apiVersion: v1
kind: Secret
metadata:
  name: storage
  namespace: shoot--demo--a
stringData:
  objects.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
      namespace: shoot--demo--a
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 10Gi
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: uploads
      namespace: shoot--demo--a
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 10Gi
