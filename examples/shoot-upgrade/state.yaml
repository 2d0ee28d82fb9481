# The garden now: a Shoot whose nodes are not all ready, and its CloudProfile.
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata:
  name: demo
  creationTimestamp: '2026-02-23T06:00:00Z'
spec:
  type: demo
  regions:
  - name: north
  kubernetes:
    versions:
    - version: 1.35.0
    - version: 1.34.2
    - version: 1.34.1
    - version: 1.33.9
      expirationDate: '2026-02-27T10:00:00Z'
  machineImages:
  - name: linux
    versions:
    - version: 2.1.0
    - version: 2.0.0
    - version: 1.9.0
      expirationDate: '2026-02-27T10:00:00Z'
  machineTypes:
  - name: large
    cpu: '2'
    gpu: '0'
    memory: 8Gi
  - name: xlarge
    cpu: '2'
    gpu: '0'
    memory: 8Gi
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: a
  namespace: garden
  generation: 1
  creationTimestamp: '2026-02-23T06:00:00Z'
spec:
  cloudProfile:
    kind: CloudProfile
    name: demo
  credentialsBindingName: demo
  region: north
  networking:
    type: calico
  kubernetes:
    version: 1.34.1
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
status:
  observedGeneration: 1
  conditions:
  - type: APIServerAvailable
    status: 'True'
    reason: Checked
    message: Checked
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  - type: ControlPlaneHealthy
    status: 'True'
    reason: Checked
    message: Checked
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  - type: ObservabilityComponentsHealthy
    status: 'True'
    reason: Checked
    message: Checked
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  - type: EveryNodeReady
    status: 'False'
    reason: Checked
    message: Checked
    lastTransitionTime: '2026-03-01T11:30:00Z'
    lastUpdateTime: '2026-03-01T11:30:00Z'
  - type: SystemComponentsHealthy
    status: 'True'
    reason: Checked
    message: Checked
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  lastOperation:
    type: Reconcile
    state: Succeeded
    progress: 100
    description: done
    lastUpdateTime: '2026-03-01T02:00:00Z'
