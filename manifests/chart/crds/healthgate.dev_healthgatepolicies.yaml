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
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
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
              checks:
                description: Checks give objects conditions from the health of other
                  objects.
                items:
                  description: Check gives some objects a condition from the health
                    of one thing. Checks may share a condition type.
                  properties:
                    attachTo:
                      description: Attachment picks the objects that get a condition.
                        They must match all that is set.
                      properties:
                        kind:
                          description: Kind is ManagedResource, or a kind of extensions.gardener.cloud.
                          enum:
                          - ManagedResource
                          - BackupBucket
                          - BackupEntry
                          - Bastion
                          - ContainerRuntime
                          - ControlPlane
                          - DNSRecord
                          - Extension
                          - Infrastructure
                          - Network
                          - OperatingSystemConfig
                          - Worker
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        selector:
                          description: |-
                            A label selector is a label query over a set of resources. The result of matchLabels and
                            matchExpressions are ANDed. An empty label selector matches all objects. A null
                            label selector matches no objects.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        type:
                          description: Type is an extension resource's spec.type.
                          type: string
                      required:
                      - kind
                      type: object
                    conditionType:
                      maxLength: 63
                      pattern: ^[A-Z][A-Za-z0-9]*$
                      type: string
                    errorCodes:
                      description: ErrorCodes give the condition Gardener error codes
                        when the check is unhealthy.
                      items:
                        description: ErrorCodeMapping gives a code to the details
                          that match a pattern.
                        properties:
                          code:
                            pattern: ^ERR_[A-Z_]+$
                            type: string
                          pattern:
                            description: Pattern is a regular expression in Go's syntax.
                            maxLength: 1024
                            type: string
                        required:
                        - code
                        - pattern
                        type: object
                      maxItems: 20
                      type: array
                      x-kubernetes-list-type: atomic
                    managedResource:
                      description: ManagedResource is the name of one in the namespace
                        of the object that gets the condition.
                      type: string
                    name:
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodes:
                      description: Nodes are all those of the namespace's shoot.
                      type: object
                    object:
                      description: Object is any named object.
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          description: Namespace is by default that of the object
                            that gets the condition, or in the shoot kube-system.
                          type: string
                        target:
                          description: Target is seed by default.
                          enum:
                          - seed
                          - shoot
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    precondition:
                      description: Precondition is a CEL expression over object, cluster
                        and shoot. If it is false, the check counts as passed.
                      maxLength: 4096
                      type: string
                    progressingThreshold:
                      description: ProgressingThreshold is how long the condition
                        may be Progressing before it turns False. By default, for
                        ever.
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 10m, and not negative
                        rule: duration(self) >= duration('0s')
                  required:
                  - attachTo
                  - conditionType
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set one of object, managedResource and nodes
                    rule: '[has(self.object), has(self.managedResource), has(self.nodes)].filter(given,
                      given).size() == 1'
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              customHealth:
                description: CustomHealth tells the health of custom resources, in
                  place of healthgate's assessment or of the conventions.
                items:
                  description: |-
                    CustomHealth tells a kind's state with CEL expressions over object, or its metadata, spec and status. The first that
                    is true counts, in the order inProgress, failed, current. If none is, the object is Progressing.
                  properties:
                    apiVersion:
                      type: string
                    current:
                      maxLength: 4096
                      type: string
                    failed:
                      maxLength: 4096
                      type: string
                    inProgress:
                      maxLength: 4096
                      type: string
                    kind:
                      type: string
                  required:
                  - apiVersion
                  - current
                  - kind
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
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
                description: |-
                  MaxHold is how long ill health may hold a ManagedResource's rollouts or the replacement of a Shoot's nodes, and
                  how long a pre-flight finding may hold an update.
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 6h, and not negative
                  rule: duration(self) >= duration('0s')
              mode:
                default: enforce
                description: |-
                  Mode applies to every rule that has no entry in rules. "off" is the kill switch, which no entry overrules:
                  healthgate removes its webhooks, lifts its pauses and stops writing.
                enum:
                - enforce
                - warn
                - audit
                - "off"
                type: string
              preflight:
                default: {}
                description: Preflight has the seeds look inside their shoots for
                  what an upgrade would break.
                properties:
                  enabled:
                    description: 'Enabled switches the checks on: in a seed''s policy
                      for that seed, and in the garden''s for all seeds.'
                    type: boolean
                  period:
                    default: 10m
                    description: Period is how often a shoot is checked. One with
                      a finding is checked five times as often.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 5s
                      rule: duration(self) >= duration('5s')
                type: object
              releases:
                default: {}
                description: Releases tunes the rules known-bad-release and stage-not-reached.
                properties:
                  blocked:
                    description: Blocked lists what is denied whatever the evidence
                      says.
                    items:
                      description: Block names an image or a Kubernetes version. In
                        both, * stands for any text.
                      properties:
                        image:
                          description: Image is a container image by its tag or digest,
                            or a machine image as name:version.
                          maxLength: 512
                          minLength: 1
                          type: string
                        kubernetes:
                          maxLength: 64
                          minLength: 1
                          type: string
                        provider:
                          description: Provider limits the entry to the Shoots of
                            one provider type.
                          maxLength: 64
                          type: string
                        reason:
                          description: Reason is shown to whoever is denied.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - reason
                      type: object
                      x-kubernetes-validations:
                      - message: set either image or kubernetes
                        rule: has(self.image) != has(self.kubernetes)
                    maxItems: 200
                    type: array
                    x-kubernetes-list-type: atomic
                  maintenanceUser:
                    description: MaintenanceUser is the user of a gardener-controller-manager
                      that gardener-operator has not deployed.
                    maxLength: 512
                    type: string
                  maxUnproven:
                    description: MaxUnproven caps how many projects may be on a release
                      that has no proven rollout yet. 0 is no cap.
                    format: int32
                    maximum: 50
                    minimum: 0
                    type: integer
                  maxWait:
                    description: MaxWait is how long the stages may hold back a version,
                      or one Shoot's maintenance. They need it.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 336h, and more than 0
                      rule: duration(self) > duration('0s')
                  minBroken:
                    default: 3
                    description: MinBroken is in how many projects, at least, a release
                      must have failed before it is held.
                    format: int32
                    maximum: 50
                    minimum: 1
                    type: integer
                  stages:
                    description: Stages lets Gardener's maintenance give a version
                      to one group of Shoots after another.
                    items:
                      description: Stage is a group of Shoots. A Shoot is in the first
                        stage whose purposes and labels it matches.
                      properties:
                        labels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: Labels must all be on the Shoot.
                          maxProperties: 16
                          minProperties: 1
                          type: object
                          x-kubernetes-validations:
                          - message: every key must be that of a label, such as example.com/canary
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                              && !key.matches('^[^/]{254,}'))
                        name:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        purposes:
                          description: Purposes are values of a Shoot's spec.purpose,
                            of which it must have one.
                          items:
                            enum:
                            - evaluation
                            - testing
                            - development
                            - production
                            - infrastructure
                            type: string
                          maxItems: 5
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        soak:
                          description: |-
                            Soak is how long a version must have been healthy in this stage before it reaches the next. It counts as at least
                            the grace period.
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 48h, and not negative
                            rule: duration(self) >= duration('0s')
                        weekdays:
                          description: Weekdays are the days, in UTC, on which maintenance
                            may give this stage a new version. By default, all.
                          items:
                            enum:
                            - Monday
                            - Tuesday
                            - Wednesday
                            - Thursday
                            - Friday
                            - Saturday
                            - Sunday
                            type: string
                          maxItems: 7
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    maxItems: 5
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: every stage needs a name of its own
                      rule: self.all(a, self.exists_one(b, a.name == b.name))
                    - message: 'only the last stage may select every Shoot: set purposes
                        or labels'
                      rule: self.all(s, has(s.purposes) || has(s.labels) || s.name
                        == self[self.size() - 1].name)
                    - message: 'the last stage takes no soak: set it on the stage
                        in which a version is to soak'
                      rule: self.size() == 0 || !has(self[self.size() - 1].soak)
                  watchFor:
                    default: 24h
                    description: WatchFor is how long after a rollout a failure may
                      still count against its release.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 24h, and not negative
                      rule: duration(self) >= duration('0s')
                type: object
                x-kubernetes-validations:
                - message: stages need a maxWait that is longer than all their soaks
                    together
                  rule: '!has(self.stages) || self.stages.size() == 0 || has(self.maxWait)
                    && duration(self.maxWait) > self.stages.map(s, has(s.soak) ? duration(s.soak)
                    : duration(''0s'')).sum()'
              remediation:
                default: {}
                description: Remediation says how node remediation is paused while
                  a cluster upgrades.
                properties:
                  enabled:
                    default: true
                    description: Enabled pauses remediation during upgrades. Turning
                      it off lifts healthgate's pauses, and does nothing more.
                    type: boolean
                  gardenerMachines:
                    default: false
                    description: GardenerMachines also pauses the health timeout of
                      Gardener's machines.
                    type: boolean
                  managed:
                    default: false
                    description: Managed keeps a MachineHealthCheck for the workers
                      and an alert on OpenShift.
                    type: boolean
                  maxPause:
                    default: 6h
                    description: MaxPause is how long a pause may last, even if the
                      upgrade has not ended.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                  maxStall:
                    description: |-
                      MaxStall is how long a machine may be down before the pause yields, so that the machine can be replaced and the
                      upgrade go on. It should be longer than the slowest reboot. It is 30m if it is not set.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                type: object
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
                  rule: self.all(id, id in ['payload-too-large', 'payload-undecodable',
                    'unknown-kind', 'unhealthy-rollout', 'dependency-unhealthy', 'known-bad-release',
                    'secret-missing', 'payload-duplicate', 'object-removed', 'reference-broken',
                    'ownership-conflict', 'immutable-field', 'object-invalid', 'api-warning',
                    'pods-refused', 'service-orphaned', 'drain-blocked', 'unhealthy-upgrade',
                    'unhealthy-node-roll', 'configuration-error', 'stage-not-reached',
                    'webhook-unavailable', 'api-removed', 'feature-removed', 'pods-unplaceable',
                    'downtime-expected', 'gardener-constraint'])
              syncPeriod:
                default: 30s
                description: SyncPeriod is how often conditions are computed anew
                  when no watch has asked for it.
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s
                  rule: duration(self) >= duration('1s')
            type: object
          status:
            description: PolicyStatus says whether the policy is in force, what is
              paused, and how releases have fared.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              garden:
                description: Garden is what a seed has last read in the garden's policy.
                  It is in force beside the spec.
                properties:
                  blocked:
                    description: Blocks is a list of blocked images and versions.
                      Releases points to it, and so can still be compared with ==.
                    items:
                      description: Block names an image or a Kubernetes version. In
                        both, * stands for any text.
                      properties:
                        image:
                          description: Image is a container image by its tag or digest,
                            or a machine image as name:version.
                          maxLength: 512
                          minLength: 1
                          type: string
                        kubernetes:
                          maxLength: 64
                          minLength: 1
                          type: string
                        provider:
                          description: Provider limits the entry to the Shoots of
                            one provider type.
                          maxLength: 64
                          type: string
                        reason:
                          description: Reason is shown to whoever is denied.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - reason
                      type: object
                      x-kubernetes-validations:
                      - message: set either image or kubernetes
                        rule: has(self.image) != has(self.kubernetes)
                    maxItems: 200
                    type: array
                    x-kubernetes-list-type: atomic
                  maxUnproven:
                    format: int32
                    type: integer
                  preflight:
                    description: Preflight is set while the garden has the checks
                      enabled.
                    properties:
                      enabled:
                        description: 'Enabled switches the checks on: in a seed''s
                          policy for that seed, and in the garden''s for all seeds.'
                        type: boolean
                      period:
                        default: 10m
                        description: Period is how often a shoot is checked. One with
                          a finding is checked five times as often.
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 5s
                          rule: duration(self) >= duration('5s')
                    type: object
                type: object
              lastValid:
                description: LastValid is the last spec that compiled. It stays in
                  force while the present one does not.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              paused:
                description: Paused lists the objects that carry a pause, the oldest
                  200.
                items:
                  description: PausedObject is an object that carries a Pause.
                  properties:
                    expired:
                      type: boolean
                    kind:
                      description: Kind includes the API group, as in MachineHealthCheck.cluster.x-k8s.io.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    since:
                      format: date-time
                      type: string
                    until:
                      description: Until is when the pause ends at the latest.
                      format: date-time
                      type: string
                    upgrade:
                      type: string
                    yieldsTo:
                      description: YieldsTo names a machine that the upgrade waits
                        for. The pause is lifted until that is back or replaced.
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  - since
                  - until
                  - upgrade
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              releases:
                description: Releases sums up the 50 Releases that matter most.
                items:
                  description: ReleaseRecord is the evidence on one release. In a
                    policy's status it is the summary of a Release if it has counts.
                  properties:
                    archive:
                      description: Archive sums up the others.
                      properties:
                        broken:
                          description: Broken counts those that were broken.
                          format: int32
                          type: integer
                        projects:
                          description: Projects holds up to 100 projects in which
                            the release was proven when its record moved out of the
                            policy.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        proven:
                          description: Proven counts those that were proven.
                          format: int32
                          type: integer
                        unlisted:
                          description: Unlisted counts all for which the list had
                            no room.
                          format: int32
                          type: integer
                        until:
                          description: Until is the time of the latest among them.
                            A new leader takes up no rollout until then.
                          format: date-time
                          type: string
                      type: object
                    cleared:
                      description: Cleared discards the evidence of the rollouts that
                        had failed by then.
                      properties:
                        at:
                          format: date-time
                          type: string
                        reason:
                          maxLength: 256
                          type: string
                      required:
                      - at
                      - reason
                      type: object
                    configuration:
                      description: Configuration is the hash of a change to a pod
                        template, or to the ConfigMaps that it uses.
                      type: string
                    counts:
                      description: ReleaseCounts counts clusters by outcome, and the
                        projects that they belong to.
                      properties:
                        broken:
                          format: int32
                          type: integer
                        brokenProjects:
                          format: int32
                          type: integer
                        crashing:
                          description: Crashing are those, of any outcome but Broken,
                            whose pods crash or cannot pull.
                          format: int32
                          type: integer
                        pending:
                          format: int32
                          type: integer
                        proven:
                          format: int32
                          type: integer
                        provenProjects:
                          format: int32
                          type: integer
                      required:
                      - broken
                      - brokenProjects
                      - crashing
                      - pending
                      - proven
                      - provenProjects
                      type: object
                    fields:
                      description: Fields lists the paths that a change of configuration
                        touches.
                      type: string
                    heldIn:
                      description: HeldIn limits the verdicts Bad and Failing to the
                        clusters in any of these segments.
                      items:
                        description: Segment describes a cluster. With only one field
                          set, it stands for all clusters that have that trait.
                        properties:
                          architecture:
                            description: Architecture lists those of the worker pools,
                              with commas.
                            type: string
                          kubernetes:
                            description: Kubernetes is a minor version.
                            type: string
                          provider:
                            type: string
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    image:
                      description: Image is a container image, or a machine image
                        as name:version.
                      type: string
                    kubernetes:
                      type: string
                    lastRollout:
                      description: LastRollout is when a cluster last took the release.
                      format: date-time
                      type: string
                    managedResource:
                      description: |-
                        ManagedResource and Workload (Kind/name) are set for a container image or a configuration. Their names are
                        without pools, versions and random suffixes.
                      type: string
                    name:
                      description: Name is how denials and the command line call it.
                      type: string
                    provider:
                      description: Provider is set for a version of a Shoot.
                      type: string
                    rollouts:
                      description: Rollouts are all of them, or a sample. A summary
                        has only enough to show why a release is held.
                      items:
                        description: ReleaseRollout is one cluster's rollout of a
                          release.
                        properties:
                          architecture:
                            description: Architecture lists those of the worker pools,
                              with commas.
                            type: string
                          at:
                            description: At, Before and Generation are from the object's
                              Rollout. Before is "Absent" if it was created on the
                              release.
                            format: date-time
                            type: string
                          baseline:
                            description: Baseline is how many of 1,000 clusters without
                              the release had failed since At, when it broke or became
                              final.
                            format: int32
                            type: integer
                          before:
                            type: string
                          brokenAt:
                            format: date-time
                            type: string
                          crashing:
                            description: Crashing is set while its pods crash or cannot
                              pull.
                            type: boolean
                          failedAt:
                            description: FailedAt is when it began to fail, and BrokenAt
                              when it was found broken.
                            format: date-time
                            type: string
                          final:
                            description: Final is set once watchFor has passed.
                            type: boolean
                          generation:
                            format: int64
                            type: integer
                          inOutage:
                            description: InOutage is set if it broke while that was
                              a tenth or more.
                            type: boolean
                          kubernetes:
                            description: Kubernetes is a minor version.
                            type: string
                          left:
                            description: Left is set if the cluster no longer runs
                              the release.
                            type: boolean
                          object:
                            description: Object is the ManagedResource or Shoot, as
                              namespace/name.
                            type: string
                          outcome:
                            description: RolloutOutcome is how a rollout went.
                            type: string
                          project:
                            description: Project is a hash of the project's namespace.
                            type: string
                          provider:
                            type: string
                          since:
                            format: date-time
                            type: string
                          state:
                            description: State is the health that the leader has seen
                              Since that time. It is empty until the release has arrived.
                            type: string
                          superseded:
                            description: Superseded is set if a later change of configuration
                              may have undone this one.
                            type: boolean
                          to:
                            description: To is the workload, as Kind/name.
                            type: string
                          worked:
                            description: Worked is set once the cluster has been healthy
                              on the release.
                            type: boolean
                        required:
                        - at
                        - before
                        - object
                        - outcome
                        - project
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    verdict:
                      description: Verdict is what the leader last concluded.
                      type: string
                    with:
                      description: |-
                        With names the releases that came in the same updates as this one wherever it failed. An update that lacks one
                        of them is not held.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    workload:
                      type: string
                  required:
                  - lastRollout
                  - name
                  - verdict
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              reportNamespace:
                description: ReportNamespace has the ConfigMap healthgate-report.
                type: string
              versions:
                description: Versions says how far each version that a CloudProfile
                  offers has come through the stages.
                items:
                  description: StagedVersion is how far a Kubernetes or machine image
                    version has come on one provider.
                  properties:
                    cleared:
                      description: Cleared is the time of the last clearance of its
                        Release, which may be gone before the soak ends.
                      format: date-time
                      type: string
                    configuration:
                      description: Configuration is the hash of a change to a pod
                        template, or to the ConfigMaps that it uses.
                      type: string
                    image:
                      description: Image is a container image, or a machine image
                        as name:version.
                      type: string
                    kubernetes:
                      type: string
                    managedResource:
                      description: |-
                        ManagedResource and Workload (Kind/name) are set for a container image or a configuration. Their names are
                        without pools, versions and random suffixes.
                      type: string
                    offered:
                      description: Offered is when the leader first saw a CloudProfile
                        offer it to maintenance. maxWait counts from then.
                      format: date-time
                      type: string
                    provider:
                      description: Provider is set for a version of a Shoot.
                      type: string
                    stages:
                      description: Stages lists those in which it has been healthy
                        or has broken a Shoot.
                      items:
                        description: StageProgress is how a version has done in one
                          stage.
                        properties:
                          broken:
                            description: Broken has one Shoot for each project in
                              which it broke any.
                            items:
                              description: BrokenShoot is one that failed on a version
                                and has not recovered on it.
                              properties:
                                at:
                                  description: At is when it began to fail.
                                  format: date-time
                                  type: string
                                object:
                                  description: Object is namespace/name.
                                  type: string
                              required:
                              - at
                              - object
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            type: string
                          projects:
                            description: Projects is the most that have at one time
                              had a Shoot that was healthy on it, or broken by it.
                            format: int32
                            type: integer
                          soaked:
                            description: Soaked is the time for which it was healthy
                              before SoakingSince, which is set while more is being
                              added.
                            type: string
                          soakingSince:
                            format: date-time
                            type: string
                        required:
                        - name
                        - projects
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    workload:
                      type: string
                  required:
                  - offered
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - message: the policy must be named default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources:
      status: {}
