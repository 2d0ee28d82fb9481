apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: healthgate-workers
  namespace: openshift-machine-api
spec:
  selector:
    matchExpressions:
    # Only a MachineSet replaces a machine that is deleted.
    - {key: machine.openshift.io/cluster-api-machineset, operator: Exists}
    - {key: machine.openshift.io/cluster-api-machine-role, operator: NotIn, values: [master]}
  unhealthyConditions:
  - {type: Ready, status: "False", timeout: 15m}
  - {type: Ready, status: Unknown, timeout: 15m}
  nodeStartupTimeout: 25m
  maxUnhealthy: 1
