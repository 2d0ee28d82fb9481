# For the garden of a landscape without gardener-operator. It puts healthgate on every seed, but not into the garden.
# Replace registry.example with your registry. See docs/install-landscape.md.
apiVersion: core.gardener.cloud/v1
kind: ControllerDeployment
metadata:
  name: healthgate
injectGardenKubeconfig: true
helm:
  ociRepository:
    ref: registry.example/charts/healthgate:0.1.0
  values:
    image:
      repository: registry.example/healthgate
    policy:
      mode: warn
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: healthgate
  annotations:
    security.gardener.cloud/pod-security-enforce: restricted
spec:
  deployment:
    policy: Always
    deploymentRefs:
    - name: healthgate
