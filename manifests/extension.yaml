# For the runtime cluster of a landscape with gardener-operator. Replace registry.example with your registry.
# See docs/install-landscape.md.
apiVersion: operator.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: healthgate
  annotations:
    security.gardener.cloud/pod-security-enforce: restricted
spec:
  deployment:
    # Every seed.
    extension:
      policy: Always
      injectGardenKubeconfig: true
      helm: &chart
        ociRepository:
          ref: registry.example/charts/healthgate:0.1.0
      values:
        image: &image
          repository: registry.example/healthgate
        policy:
          mode: warn
    # The garden: the pods in the runtime cluster, and their rights and CRDs in the virtual one.
    admission:
      runtimeCluster:
        helm: *chart
      virtualCluster:
        helm: *chart
      values:
        image: *image
        policy:
          mode: warn
