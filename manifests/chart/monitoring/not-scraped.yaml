# The chart installs this in the place of alerts.yaml on a seed where a scrape could stop Shoot operations.
groups:
- name: healthgate
  rules:
  - alert: HealthGateNotScraped
    expr: vector(1)
    labels: {severity: info}
    annotations:
      summary: healthgate has no metrics and no other alerts on this seed.
      description: With gardenlet's feature gate PrometheusHealthChecks, a target that is down makes the seed unhealthy. To accept that, set the chart value monitoring.despiteHealthChecks.
