# A gentle start: broken payloads are denied, and every other rule only warns.
apiVersion: healthgate.dev/v1alpha1
kind: HealthGatePolicy
metadata:
  name: default
spec:
  mode: warn
  rules:
    payload-undecodable: enforce
