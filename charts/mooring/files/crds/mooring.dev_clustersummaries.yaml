---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustersummaries.mooring.dev
spec:
  group: mooring.dev
  names:
    categories:
    - mooring
    kind: ClusterSummary
    listKind: ClusterSummaryList
    plural: clustersummaries
    shortNames:
    - csum
    singular: clustersummary
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.profile
      name: Profile
      type: string
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterSummary shows one profile on one cluster. The hub writes it; deleting
          it withdraws nothing.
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
            description: The profile and the cluster.
            properties:
              admitted:
                description: The revision that the rollout has let this cluster take
                  up.
                type: string
              cluster:
                description: The name of the WorkloadCluster in this namespace.
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              matchedBy:
                description: |-
                  A hash of the selector and cluster refs under which the cluster last
                  matched. It tells an edit of the profile from a change of labels.
                type: string
              profile:
                description: The profile's name.
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              profileKind:
                description: Profile if it is one of this namespace. Otherwise it
                  is a ClusterProfile.
                enum:
                - Profile
                type: string
              rejected:
                description: A revision that was rolled back. While the input renders
                  to it, the last healthy one is enforced.
                type: string
              withdrawal:
                description: Set once the profile is to leave the cluster.
                properties:
                  heldFor:
                    description: The revision that a person must approve first, if
                      one edit withdrew from most clusters.
                    type: string
                  ordered:
                    description: |-
                      Set when the delay has passed and a fresh read has confirmed the
                      departure. Until then the add-ons stay enforced.
                    type: boolean
                  since:
                    description: When the cluster stopped matching.
                    format: date-time
                    type: string
                required:
                - since
                type: object
            required:
            - cluster
            - profile
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the profile stands on the cluster.
            properties:
              awaitingApproval:
                description: The revision whose deletions wait for a person.
                type: string
              conditions:
                description: Ready, Reconciling, Stalled and Drifted.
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
              localRevision:
                description: The revision of the content with deploymentType Local,
                  for as long as the management cluster holds any.
                type: string
              objects:
                description: Objects by state.
                properties:
                  applied:
                    description: Those that are applied.
                    format: int32
                    type: integer
                  desired:
                    description: Objects in the revision.
                    format: int32
                    type: integer
                  drifted:
                    description: Objects with unrepaired drift.
                    format: int32
                    type: integer
                  healthy:
                    description: Those that are applied and healthy.
                    format: int32
                    type: integer
                required:
                - applied
                - desired
                - drifted
                - healthy
                type: object
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              pending:
                description: Up to ten objects that are failing, waiting or unhealthy,
                  and why.
                items:
                  description: ObjectProblem says why one object is not applied, healthy
                    or gone.
                  properties:
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    object:
                      description: The object.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        name:
                          description: The name.
                          type: string
                        namespace:
                          description: The namespace; empty for a cluster-scoped object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    reason:
                      description: The cause, in one word.
                      type: string
                  required:
                  - message
                  - object
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              preview:
                description: What the revision would change, under syncMode DryRun.
                properties:
                  changes:
                    description: The first ten changes, with secret values masked.
                    items:
                      description: PreviewChange is what would happen to one object.
                      properties:
                        detail:
                          description: The changed fields, one a line, or why the
                            operation would fail or wait.
                          type: string
                        object:
                          description: The object.
                          properties:
                            group:
                              description: The API group; empty for the core group.
                              type: string
                            kind:
                              description: The kind.
                              type: string
                            name:
                              description: The name.
                              type: string
                            namespace:
                              description: The namespace; empty for a cluster-scoped
                                object.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        operation:
                          description: Create, Update, Recreate, Delete, Release or
                            Fail.
                          type: string
                      required:
                      - object
                      - operation
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  configMap:
                    description: The ConfigMap in this namespace that lists every
                      change.
                    type: string
                  create:
                    description: Objects that would be created.
                    format: int32
                    type: integer
                  delete:
                    description: Objects that would be deleted.
                    format: int32
                    type: integer
                  failed:
                    description: Objects that would be refused or are in conflict.
                    format: int32
                    type: integer
                  recreate:
                    description: Objects that would be deleted and created again.
                    format: int32
                    type: integer
                  release:
                    description: Objects that would be left in the cluster and no
                      longer managed.
                    format: int32
                    type: integer
                  unchanged:
                    description: Objects that would stay as they are.
                    format: int32
                    type: integer
                  update:
                    description: Objects that would be changed in place.
                    format: int32
                    type: integer
                required:
                - create
                - delete
                - failed
                - recreate
                - release
                - unchanged
                - update
                type: object
              profileGeneration:
                description: The generation of the profile that this status describes.
                format: int64
                type: integer
              progress:
                description: Where the cluster stands in the rollout.
                properties:
                  changed:
                    description: The inputs that brought about the wanted revision.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  changedAt:
                    description: When that last changed.
                    format: date-time
                    type: string
                  healthy:
                    description: The last two revisions that were healthy, newest
                      first. A rollback returns to one of them.
                    items:
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  inputs:
                    description: |-
                      The profile's generation and its sources, each as NAME=VERSION in short
                      hashes. They show whether two clusters have seen the same input.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  phase:
                    description: Unknown, Invalid, Blocked, Waiting, Moving, Soaking,
                      Healthy, Degraded, Failed, RolledBack or Offline.
                    type: string
                  since:
                    description: When it entered that phase with the wanted revision.
                    format: date-time
                    type: string
                  wanted:
                    description: The revision that the present input renders to.
                    type: string
                required:
                - phase
                - since
                type: object
              recentDrift:
                description: The last ten drifts, newest first.
                items:
                  description: Drift records who changed what, and what came of it.
                    It never holds values.
                  properties:
                    change:
                      description: Modified, Deleted or Recreated.
                      type: string
                    detectedAt:
                      description: When the agent saw the change.
                      format: date-time
                      type: string
                    fields:
                      description: Up to ten of the fields that differed.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    manager:
                      description: |-
                        The field manager that made the change. Kubernetes records none for a
                        deletion, or for an edit that only removes fields.
                      type: string
                    object:
                      description: The object that drifted.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        name:
                          description: The name.
                          type: string
                        namespace:
                          description: The namespace; empty for a cluster-scoped object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    outcome:
                      description: Repaired, Reported, Left, Suspended, Contested
                        or Unrepairable.
                      type: string
                    repairedAt:
                      description: When the object was put back.
                      format: date-time
                      type: string
                  required:
                  - change
                  - detectedAt
                  - object
                  - outcome
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              revision:
                description: A hash of the inputs of the render that is being enforced.
                type: string
              sources:
                description: The commit, digest or chart version of the first ten
                  sources that have one.
                items:
                  description: SourceVersion says which version of a source is being
                    enforced.
                  properties:
                    source:
                      description: The source, as messages name it.
                      type: string
                    version:
                      description: Its commit, digest or chart version.
                      type: string
                  required:
                  - source
                  - version
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              suspended:
                description: Up to ten objects whose repair is suspended by mooring.dev/suspend-until.
                items:
                  description: Suspension is an object whose repair is held off.
                  properties:
                    object:
                      description: The object.
                      properties:
                        group:
                          description: The API group; empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        name:
                          description: The name.
                          type: string
                        namespace:
                          description: The namespace; empty for a cluster-scoped object.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    until:
                      description: When repair resumes.
                      format: date-time
                      type: string
                  required:
                  - object
                  - until
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              validated:
                description: Identifies the revision and the validateHealths that
                  last passed together.
                type: string
              warnings:
                description: Up to ten things that were put right in the source before
                  it was applied.
                items:
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
