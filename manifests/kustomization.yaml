apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- chart/crds/healthgate.dev_healthgatepolicies.yaml
- chart/crds/healthgate.dev_releases.yaml
- chart/crds/healthgate.dev_seedreports.yaml
- healthgate.yaml
