# A small cluster with three things that an upgrade to Kubernetes 1.38 would break.
apiVersion: v1
kind: Node
metadata:
  name: node-1
status:
  nodeInfo: {kubeletVersion: v1.37.2}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}
spec:
  nodeName: node-1
status:
  phase: Running
  conditions:
  - {type: Ready, status: "True"}
---
# The only replica must stay, so no drain ends.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
  namespace: shop
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: db}
---
# Its Service is gone, so no evicted pod comes back.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: image-policy
webhooks:
- name: images.example.com
  failurePolicy: Fail
  clientConfig:
    service: {namespace: policy, name: image-policy}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
---
# Kubernetes 1.38 does not serve this version.
apiVersion: resource.k8s.io/v1beta1
kind: DeviceClass
metadata:
  name: gpu
