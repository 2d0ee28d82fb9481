apiVersion: v2
name: healthgate
description: An admission webhook that stops bad rollouts in Gardener landscapes
type: application
version: 0.1.0
appVersion: v0.1.0
# ValidatingAdmissionPolicy is served as v1 from here on.
kubeVersion: ">=1.30.0-0"
