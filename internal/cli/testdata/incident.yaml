# In the namespace a, an image crashes since the last rollout. It has broken two more clusters, and works in a fourth.
apiVersion: healthgate.dev/v1alpha1
kind: HealthGatePolicy
metadata: {name: default}
---
apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: addon
  uid: "1"
  generation: 2
  creationTimestamp: "2026-02-01T00:00:00Z"
  labels: {team: red}
  annotations:
    healthgate.dev/health: unhealthy
    healthgate.dev/rollout: >-
      {"at": "2026-03-01T11:28:00Z", "before": "Healthy", "generation": 1, "rolled": ["Deployment/a/worker"],
      "brought": [{"to": "Deployment/a/worker", "image": "registry.example/worker:2"}],
      "left": [{"to": "Deployment/a/worker", "image": "registry.example/worker:1"}]}
spec: {class: seed, secretRefs: [{name: addon}]}
status:
  observedGeneration: 2
  resources:
  - {apiVersion: apps/v1, kind: Deployment, namespace: a, name: api}
  - {apiVersion: apps/v1, kind: Deployment, namespace: a, name: worker}
  conditions:
  - {type: ResourcesApplied, status: "True", lastTransitionTime: "2026-03-01T11:28:00Z"}
  - {type: ConfigurationValid, status: "True", reason: HealthGateValid, lastTransitionTime: "2026-02-01T00:00:00Z"}
  - type: WorkloadsHealthy
    status: "False"
    reason: HealthGateUnhealthy
    message: 'Deployment "worker" in namespace "a": 0 of 2 replicas available'
    lastTransitionTime: "2026-03-01T11:30:00Z"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, generation: 1, creationTimestamp: "2026-02-01T00:00:00Z"}
spec: {replicas: 1, selector: {matchLabels: {app: api}}}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, generation: 2, creationTimestamp: "2026-02-01T00:00:00Z"}
spec: {replicas: 2, selector: {matchLabels: {app: worker}}}
status:
  observedGeneration: 2
  replicas: 2
  updatedReplicas: 2
  conditions:
  - {type: Available, status: "False", reason: MinimumReplicasUnavailable, lastTransitionTime: "2026-03-01T11:30:00Z"}
  - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
---
apiVersion: v1
kind: List
items:
- &pod
  apiVersion: v1
  kind: Pod
  metadata: {name: worker-5d9f-x2, labels: {app: worker}, creationTimestamp: "2026-03-01T11:28:00Z"}
  spec: {containers: [{name: proxy, image: "registry.example/proxy:1"}, {name: main, image: "registry.example/worker:2"}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-01T11:30:00Z"}]
    containerStatuses:
    - {name: proxy, ready: false, state: {running: {}}}
    - name: main
      image: "sha256:0123"
      restartCount: 9
      state: {waiting: {reason: CrashLoopBackOff, message: back-off 5m0s restarting failed container}}
      lastState: {terminated: {exitCode: 137, reason: OOMKilled}}
- <<: *pod
  metadata: {name: worker-5d9f-z7, labels: {app: worker}, creationTimestamp: "2026-03-01T11:28:00Z"}
- &event
  apiVersion: v1
  kind: Event
  metadata: {name: latest-warning}
  involvedObject: {kind: Pod, name: worker-5d9f-x2}
  type: Warning
  reason: BackOff
  message: "Back-off restarting\e[2J\nfailed container main"
  count: 41
  lastTimestamp: "2026-03-01T11:58:00Z"
- {<<: *event, metadata: {name: earlier}, reason: Unhealthy, lastTimestamp: "2026-03-01T11:40:00Z"}
- {<<: *event, metadata: {name: normal}, type: Normal, reason: Pulled, lastTimestamp: "2026-03-01T11:59:00Z"}
- {<<: *event, metadata: {name: other-pod}, involvedObject: {kind: Pod, name: worker-5d9f-z7}, lastTimestamp: "2026-03-01T11:59:00Z"}
---
apiVersion: healthgate.dev/v1alpha1
kind: Release
metadata: {name: addon-0a1b2c3d4e}
spec: {managedResource: addon, workload: Deployment/worker, image: "registry.example/worker:2"}
status:
  verdict: Bad
  counts: {proven: 1, pending: 1, broken: 3, crashing: 0, brokenProjects: 3, provenProjects: 1}
  lastRollout: "2026-03-01T11:59:00Z"
  rollouts:
  - {object: d/addon, to: Deployment/worker, project: d, at: "2026-03-01T11:00:00Z", before: Healthy, outcome: Proven, state: Healthy}
  - {object: b/addon, to: Deployment/worker, project: b, at: "2026-03-01T11:20:00Z", before: Healthy, outcome: Broken, left: true}
  - {object: a/addon, to: Deployment/worker, project: a, at: "2026-03-01T11:28:00Z", before: Healthy, outcome: Broken, state: Unhealthy, crashing: true}
  - {object: c/addon, to: Deployment/worker, project: c, at: "2026-03-01T11:29:00Z", before: Healthy, outcome: Broken, state: Unhealthy}
  - {object: e/addon, to: Deployment/worker, project: e, at: "2026-03-01T11:59:00Z", before: Healthy, outcome: Pending}
  - {object: f/addon, to: Deployment/worker, project: f, at: "2026-03-01T11:10:00Z", before: Unhealthy, outcome: None, left: true}
---
apiVersion: v1
kind: List
items:
- &fine
  apiVersion: resources.gardener.cloud/v1alpha1
  kind: ManagedResource
  metadata: {name: addon, namespace: d, annotations: {healthgate.dev/health: healthy}}
  spec: {class: seed}
- <<: *fine
  metadata: {name: addon, namespace: e, annotations: {healthgate.dev/health: healthy}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: web, labels: {team: blue}}
spec: {seedName: north, kubernetes: {version: 1.35.2}, provider: {type: demo}}
status:
  technicalID: shoot--demo--web
  lastErrors: [{description: "task \"Deploying DNS\" failed: no quota"}]
  conditions: [{type: EveryNodeReady, status: "False", reason: NodesMissing, message: 1 of 3 nodes is missing, lastTransitionTime: "2026-03-01T11:00:00Z"}]
