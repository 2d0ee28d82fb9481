# The update: the next minor version of Kubernetes.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: a
  namespace: garden
  generation: 1
spec:
  cloudProfile:
    kind: CloudProfile
    name: demo
  credentialsBindingName: demo
  region: north
  networking:
    type: calico
  kubernetes:
    version: 1.35.0
  provider:
    type: demo
    workers:
    - name: pool-a
      minimum: 2
      maximum: 4
      machine:
        type: large
        image:
          name: linux
          version: 2.0.0
    - name: pool-b
      minimum: 2
      maximum: 4
      machine:
        type: large
        image:
          name: linux
          version: 2.0.0
