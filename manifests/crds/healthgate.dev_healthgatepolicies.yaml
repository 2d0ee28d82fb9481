---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: healthgatepolicies.healthgate.dev
spec:
  group: healthgate.dev
  names:
    kind: HealthGatePolicy
    listKind: HealthGatePolicyList
    plural: healthgatepolicies
    shortNames:
    - hgp
    singular: healthgatepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: HealthGatePolicy configures healthgate. Changes take effect at
          once.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: PolicySpec holds the settings.
            properties:
              gracePeriod:
                default: 5m
                description: GracePeriod is how long something must have been unhealthy
                  before it holds a rollout.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 5m, and not negative
                  rule: duration(self) >= duration('0s')
              maxHold:
                default: 6h
                description: MaxHold is how long a ManagedResource's ill health may
                  hold its rollouts. After that the health rules only warn.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 6h, and not negative
                  rule: duration(self) >= duration('0s')
              mode:
                default: enforce
                description: |-
                  Mode applies to every rule that has no entry in rules. "off" is the kill switch, which no entry overrules:
                  healthgate removes its webhooks and stops writing.
                enum:
                - enforce
                - warn
                - audit
                - "off"
                type: string
              rules:
                additionalProperties:
                  description: Mode says what becomes of a rule's findings.
                  enum:
                  - enforce
                  - warn
                  - audit
                  - "off"
                  type: string
                description: Rules sets the mode of single rules, by rule ID. "enforce"
                  here also makes a rule deny that warns by default.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: every key must be a rule ID, such as unhealthy-rollout
                  rule: self.all(id, id in ['payload-undecodable', 'payload-too-large',
                    'unknown-kind', 'immutable-field', 'object-invalid', 'payload-duplicate',
                    'object-removed', 'secret-missing', 'unhealthy-rollout', 'unhealthy-upgrade',
                    'unhealthy-node-roll', 'configuration-error'])
            type: object
        type: object
        x-kubernetes-validations:
        - message: the policy must be named default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources: {}
