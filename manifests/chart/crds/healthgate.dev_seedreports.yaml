---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: seedreports.healthgate.dev
spec:
  group: healthgate.dev
  names:
    kind: SeedReport
    listKind: SeedReportList
    plural: seedreports
    singular: seedreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].reason
      name: Reason
      type: string
    - jsonPath: .spec.renewTime
      name: Renewed
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SeedReport is a seed's evidence on releases, and its pre-flight results. It lies in the garden, in the namespace
          seed-NAME, and names no project and no cluster.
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
            description: SeedReportSpec is written by the seed's leader.
            properties:
              omitted:
                description: Omitted counts the releases that are left out, mostly
                  for lack of room.
                format: int32
                type: integer
              preflight:
                description: Preflight is set while the seed runs the pre-flight checks.
                properties:
                  omitted:
                    description: Omitted counts the shoots that are left out for lack
                      of room.
                    format: int32
                    type: integer
                  periodSeconds:
                    description: PeriodSeconds is how often the seed checks a shoot.
                    format: int32
                    type: integer
                  shoots:
                    items:
                      description: PreflightResult is the outcome of one shoot's last
                        check.
                      properties:
                        abridged:
                          description: Abridged is set if risks are left out or shortened
                            for lack of room.
                          type: boolean
                        dates:
                          description: Dates are for the seed's next leader, so that
                            it starts no hold anew.
                          items:
                            description: RuleDates says when a rule has had proven
                              risks in a shoot.
                            properties:
                              rule:
                                description: RuleID names a rule in the policy, in
                                  findings and in metrics.
                                type: string
                              since:
                                format: date-time
                                type: string
                              until:
                                description: Until is when a check first found none.
                                  If they return within a day, Since still counts.
                                format: date-time
                                type: string
                            required:
                            - rule
                            - since
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        placements:
                          description: Placements let the garden tell whether pods
                            would still fit once an update has changed the worker
                            pools.
                          items:
                            description: Placement is what the pods of one or more
                              workloads ask of a node.
                            properties:
                              selectors:
                                description: Selectors are label selectors, of which
                                  a node must match one. None stands for any node.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              tolerations:
                                items:
                                  description: |-
                                    The pod this Toleration is attached to tolerates any taint that matches
                                    the triple <key,value,effect> using the matching operator <operator>.
                                  properties:
                                    effect:
                                      description: |-
                                        Effect indicates the taint effect to match. Empty means match all taint effects.
                                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                      type: string
                                    key:
                                      description: |-
                                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                                      type: string
                                    operator:
                                      description: |-
                                        Operator represents a key's relationship to the value.
                                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                        Exists is equivalent to wildcard for value, so that a pod can
                                        tolerate all taints of a particular category.
                                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                                      type: string
                                    tolerationSeconds:
                                      description: |-
                                        TolerationSeconds represents the period of time the toleration (which must be
                                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                                        negative values will be treated as 0 (evict immediately) by the system.
                                      format: int64
                                      type: integer
                                    value:
                                      description: |-
                                        Value is the taint value the toleration matches to.
                                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              workload:
                                description: Workload is the first of them, as Kind/namespace/name.
                                type: string
                            required:
                            - workload
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        placementsAbridged:
                          description: PlacementsAbridged is set if placements are
                            left out. That matters only to an update that changes
                            the worker pools.
                          type: boolean
                        risks:
                          items:
                            description: UpgradeRisk is one thing that an upgrade
                              would break.
                            properties:
                              field:
                                type: string
                              message:
                                type: string
                              minor:
                                description: Minor is the Kubernetes 1.x with which
                                  it breaks. Without one, it breaks when nodes are
                                  drained.
                                format: int32
                                type: integer
                              object:
                                description: Object is Kind/namespace/name.
                                type: string
                              onNodes:
                                description: OnNodes is set if Minor is the version
                                  of the nodes, and not that of the control plane.
                                type: boolean
                              pools:
                                description: Pools are the worker pools whose nodes
                                  it concerns. None stands for all.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              rule:
                                description: RuleID names a rule in the policy, in
                                  findings and in metrics.
                                type: string
                              since:
                                description: Since is when its rule began to have
                                  proven risks. maxHold counts from then.
                                format: date-time
                                type: string
                              unchecked:
                                description: Unchecked is set if it only says that
                                  something could not be read.
                                type: boolean
                              unproven:
                                description: Unproven is set if it must not deny.
                                type: boolean
                            required:
                            - message
                            - rule
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        shoot:
                          description: Shoot is a hash of the Shoot's namespace and
                            name.
                          type: string
                        to:
                          description: To is the Kubernetes 1.x to which an upgrade
                            was checked.
                          format: int32
                          type: integer
                        unknown:
                          description: Unknown says why there is no current result.
                          type: string
                      required:
                      - shoot
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - periodSeconds
                type: object
              releases:
                items:
                  description: ReportedRelease is a seed's own evidence on one release,
                    and its verdict on that alone.
                  properties:
                    clearedAt:
                      description: ClearedAt is the time up to which an operator has
                        discarded the failures on this seed.
                      format: date-time
                      type: string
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
                      type: string
                    image:
                      description: Image is a container image, or a machine image
                        as name:version.
                      type: string
                    kubernetes:
                      type: string
                    lastRollout:
                      format: date-time
                      type: string
                    managedResource:
                      description: |-
                        ManagedResource and Workload (Kind/name) are set for a container image or a configuration. Their names are
                        without pools, versions and random suffixes.
                      type: string
                    provider:
                      description: Provider is set for a version of a Shoot.
                      type: string
                    rollouts:
                      description: Rollouts are those that can count for or against
                        the release, or with Sampled some of them.
                      items:
                        description: ReportedRollout is what a verdict needs of a
                          ReleaseRollout. The fields of the same names mean the same.
                        properties:
                          architecture:
                            description: Architecture lists those of the worker pools,
                              with commas.
                            type: string
                          at:
                            format: date-time
                            type: string
                          baseline:
                            format: int32
                            type: integer
                          brokenAt:
                            format: date-time
                            type: string
                          crashing:
                            type: boolean
                          failedAt:
                            format: date-time
                            type: string
                          final:
                            type: boolean
                          generation:
                            format: int64
                            type: integer
                          inOutage:
                            type: boolean
                          kubernetes:
                            description: Kubernetes is a minor version.
                            type: string
                          left:
                            type: boolean
                          object:
                            description: Object is a hash of the ManagedResource's
                              namespace and name.
                            type: string
                          outcome:
                            description: RolloutOutcome is how a rollout went.
                            type: string
                          presentBaseline:
                            description: PresentBaseline is how many of 1,000 clusters
                              without the release are failing now.
                            format: int32
                            type: integer
                          project:
                            description: |-
                              Project is a hash of the project's namespace. For a namespace without a Shoot, such as that of a component that
                              runs once per seed, it is one of the seed and that namespace.
                            type: string
                          provider:
                            type: string
                          state:
                            type: string
                        required:
                        - at
                        - object
                        - outcome
                        - project
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    sampled:
                      type: boolean
                    trying:
                      description: Trying is set while the release has no proven rollout.
                      properties:
                        clusters:
                          format: int32
                          type: integer
                        projects:
                          description: Projects holds the hashes of up to 50.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - clusters
                      - projects
                      type: object
                    verdict:
                      description: ReleaseVerdict is what the evidence says of a release.
                      type: string
                    workload:
                      type: string
                  required:
                  - counts
                  - lastRollout
                  - verdict
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              renewTime:
                description: RenewTime is when it was last written.
                format: date-time
                type: string
            required:
            - renewTime
            type: object
          status:
            description: SeedReportStatus is written by the garden's leader.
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
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the report must be named healthgate
          rule: self.metadata.name == 'healthgate'
    served: true
    storage: true
    subresources:
      status: {}
