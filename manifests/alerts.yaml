# Prometheus alerting rules for healthgate.
groups:
- name: healthgate
  rules:
  - alert: HealthGateReleaseHeld
    expr: max(healthgate_releases{verdict="Bad"}) > 0
    labels:
      severity: warning
    annotations:
      summary: A release has broken clusters and is denied to the rest.
      description: Reconciliations that bring it fail until it is fixed or cleared. Run "kubectl healthgate releases".
