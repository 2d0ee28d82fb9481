---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releases.healthgate.dev
spec:
  group: healthgate.dev
  names:
    kind: Release
    listKind: ReleaseList
    plural: releases
    singular: release
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.counts.proven
      name: Proven
      type: integer
    - jsonPath: .status.counts.pending
      name: Pending
      type: integer
    - jsonPath: .status.counts.broken
      name: Broken
      type: integer
    - jsonPath: .status.description
      name: Release
      type: string
    - jsonPath: .spec.workload
      name: Workload
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Complete")].status
      name: Complete
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Release holds the evidence and the verdict on one image, version or change of configuration. The evidence cannot be
          computed anew, so status is no subresource: it is created, backed up and restored with the object.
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
            description: ReleaseSpec says which release it is. Only cleared is for
              an operator to set.
            properties:
              cleared:
                description: Cleared discards the evidence of the rollouts that had
                  failed by then.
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
                description: Configuration is the hash of a change to a pod template,
                  or to the ConfigMaps that it uses.
                type: string
              image:
                description: Image is a container image, or a machine image as name:version.
                type: string
              kubernetes:
                type: string
              managedResource:
                description: |-
                  ManagedResource and Workload (Kind/name) are set for a container image or a configuration. Their names are
                  without pools, versions and random suffixes.
                type: string
              provider:
                description: Provider is set for a version of a Shoot.
                type: string
              workload:
                type: string
            type: object
          status:
            description: ReleaseStatus is what the leader has seen and concluded.
            properties:
              archive:
                description: Archive sums up the others.
                properties:
                  broken:
                    description: Broken counts those that were broken.
                    format: int32
                    type: integer
                  projects:
                    description: Projects holds up to 100 projects in which the release
                      was proven when its record moved out of the policy.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  proven:
                    description: Proven counts those that were proven.
                    format: int32
                    type: integer
                  unlisted:
                    description: Unlisted counts all for which the list had no room.
                    format: int32
                    type: integer
                  until:
                    description: Until is the time of the latest among them. A new
                      leader takes up no rollout until then.
                    format: date-time
                    type: string
                type: object
              cleared:
                description: Cleared is the spec's value that the verdict takes into
                  account.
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
              counts:
                description: ReleaseCounts counts clusters by outcome, and the projects
                  that they belong to.
                properties:
                  broken:
                    format: int32
                    type: integer
                  brokenProjects:
                    format: int32
                    type: integer
                  crashing:
                    description: Crashing are those, of any outcome but Broken, whose
                      pods crash or cannot pull.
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
              description:
                description: Description is the image, the version, or the fields
                  that a change of configuration touches.
                type: string
              fields:
                description: Fields lists the paths that a change of configuration
                  touches.
                type: string
              heldIn:
                description: HeldIn limits the verdicts Bad and Failing to the clusters
                  in any of these segments.
                items:
                  description: Segment describes a cluster. With only one field set,
                    it stands for all clusters that have that trait.
                  properties:
                    architecture:
                      description: Architecture lists those of the worker pools, with
                        commas.
                      type: string
                    kubernetes:
                      description: Kubernetes is a minor version.
                      type: string
                    provider:
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastRollout:
                description: LastRollout is when a cluster here last took the release.
                format: date-time
                type: string
              own:
                description: Conclusion is a verdict with its details.
                properties:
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
                  verdict:
                    description: ReleaseVerdict is what the evidence says of a release.
                    type: string
                  with:
                    description: |-
                      With names the releases that came in the same updates as this one wherever it failed. An update that lacks one
                      of them is not held.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - verdict
                type: object
              rollouts:
                description: Rollouts are all of them, or a sample if there are too
                  many.
                items:
                  description: ReleaseRollout is one cluster's rollout of a release.
                  properties:
                    architecture:
                      description: Architecture lists those of the worker pools, with
                        commas.
                      type: string
                    at:
                      description: At, Before and Generation are from the object's
                        Rollout. Before is "Absent" if it was created on the release.
                      format: date-time
                      type: string
                    baseline:
                      description: Baseline is how many of 1,000 clusters without
                        the release had failed since At, when it broke or became final.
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
                      description: InOutage is set if it broke while that was a tenth
                        or more.
                      type: boolean
                    kubernetes:
                      description: Kubernetes is a minor version.
                      type: string
                    left:
                      description: Left is set if the cluster no longer runs the release.
                      type: boolean
                    object:
                      description: Object is the ManagedResource or Shoot, as namespace/name.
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
                      description: State is the health that the leader has seen Since
                        that time. It is empty until the release has arrived.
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
              shared:
                description: Shared is the verdict on the rollouts of all seeds, and
                  Own that on this cluster's. Both are set or neither.
                properties:
                  acquitted:
                    description: |-
                      Acquitted holds hashes of the last 300 failures that have turned out to be another release's. It is set in the
                      garden only.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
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
                  elsewhere:
                    description: Elsewhere sums up the Trying of all other seeds.
                      It is set in a seed's copy only.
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
                  failingSince:
                    description: |-
                      FailingSince is set if the verdict rests on failures. Fewer than minBroken projects have failed after it, so a
                      clearance from then on lifts the verdict.
                    format: date-time
                    type: string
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
                  lastRollout:
                    description: LastRollout is when a cluster on any seed last took
                      the release.
                    format: date-time
                    type: string
                  seeds:
                    description: Seeds has an entry for each seed that reports the
                      release. It is set in the garden only.
                    items:
                      description: SeedEvidence sums up how a release does on one
                        seed.
                      properties:
                        counts:
                          description: ReleaseCounts counts clusters by outcome, and
                            the projects that they belong to.
                          properties:
                            broken:
                              format: int32
                              type: integer
                            brokenProjects:
                              format: int32
                              type: integer
                            crashing:
                              description: Crashing are those, of any outcome but
                                Broken, whose pods crash or cannot pull.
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
                        decisive:
                          description: Decisive is set if the landscape's verdict
                            is Bad, and rests on clusters of this seed too.
                          type: boolean
                        name:
                          type: string
                        setAside:
                          description: SetAside is set if the entry is from an earlier
                            report, since the present one does not count or lacks
                            the release.
                          type: boolean
                        trying:
                          description: Trying is set while the garden has a maxUnproven,
                            and the release no proven rollout.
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
                          description: Verdict is the seed's own, from its rollouts
                            alone. Bad and Failing hold there, whatever the garden
                            concludes.
                          type: string
                      required:
                      - counts
                      - name
                      - verdict
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  verdict:
                    description: ReleaseVerdict is what the evidence says of a release.
                    type: string
                  with:
                    description: |-
                      With names the releases that came in the same updates as this one wherever it failed. An update that lacks one
                      of them is not held.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - lastRollout
                - verdict
                type: object
              verdict:
                description: Verdict is the one in force here.
                type: string
              with:
                description: |-
                  With names the releases that came in the same updates as this one wherever it failed. An update that lacks one
                  of them is not held.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
