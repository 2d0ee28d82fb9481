# The cluster now: "api" is healthy, and "worker" has been down since 11:30 on 1 March 2026.
apiVersion: v1
kind: Secret
metadata:
  name: addon-old
  namespace: shoot--demo--a
  creationTimestamp: '2026-02-23T06:00:00Z'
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
            image: registry.example/api:1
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
  creationTimestamp: '2026-02-23T06:00:00Z'
spec:
  class: seed
  secretRefs:
  - name: addon-old
status:
  observedGeneration: 1
  conditions:
  - type: ResourcesApplied
    status: 'True'
    reason: ApplySucceeded
    message: ApplySucceeded
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  - type: ResourcesHealthy
    status: 'False'
    reason: DeploymentUnhealthy
    message: DeploymentUnhealthy
    lastTransitionTime: '2026-03-01T11:30:00Z'
    lastUpdateTime: '2026-03-01T11:30:00Z'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shoot--demo--a
  generation: 1
  creationTimestamp: '2026-02-23T06:00:00Z'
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
        image: registry.example/api:1
status:
  observedGeneration: 1
  replicas: 2
  updatedReplicas: 2
  readyReplicas: 2
  availableReplicas: 2
  conditions:
  - type: Available
    status: 'True'
    reason: MinimumReplicasAvailable
    message: MinimumReplicasAvailable
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
  - type: Progressing
    status: 'True'
    reason: NewReplicaSetAvailable
    message: NewReplicaSetAvailable
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: shoot--demo--a
  generation: 1
  creationTimestamp: '2026-02-23T06:00:00Z'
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
status:
  observedGeneration: 1
  replicas: 2
  updatedReplicas: 2
  unavailableReplicas: 2
  conditions:
  - type: Available
    status: 'False'
    reason: MinimumReplicasUnavailable
    message: MinimumReplicasUnavailable
    lastTransitionTime: '2026-03-01T11:30:00Z'
    lastUpdateTime: '2026-03-01T11:30:00Z'
  - type: Progressing
    status: 'True'
    reason: NewReplicaSetAvailable
    message: NewReplicaSetAvailable
    lastTransitionTime: '2026-03-01T02:00:00Z'
    lastUpdateTime: '2026-03-01T02:00:00Z'
