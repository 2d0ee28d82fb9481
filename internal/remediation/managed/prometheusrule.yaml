apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: healthgate-remediation
  namespace: openshift-machine-api
spec:
  groups:
  - name: healthgate-remediation
    rules:
    - alert: NodesAreRemediatedOften
      expr: increase(mapi_machinehealthcheck_remediation_success_total[1h]) > 1
      labels:
        severity: warning
      annotations:
        summary: A MachineHealthCheck has replaced more than one machine within an hour.
        description: New machines do not seem to cure the fault. Find its cause before more are replaced.
