---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: resourcesummaries.mooring.dev
spec:
  group: mooring.dev
  names:
    categories:
    - mooring
    kind: ResourceSummary
    listKind: ResourceSummaryList
    plural: resourcesummaries
    shortNames:
    - rsum
    singular: resourcesummary
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.profile
      name: Profile
      type: string
    - jsonPath: .metadata.generation
      name: Generation
      type: integer
    - jsonPath: .status.observedGeneration
      name: Acknowledged
      type: integer
    - jsonPath: .status.drifted[*].object.name
      name: Drifted
      type: string
    - jsonPath: .status.unhealthy[*].object.name
      name: Unhealthy
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ResourceSummary lives in a workload cluster. Its spec, written by the hub,
          is a part of one profile's inventory; its status is the agent's report.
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
            description: The inventory, written by the hub.
            properties:
              objects:
                description: |-
                  One line an object: group/version/resource/kind/namespace/name, then,
                  as a URL query, its UID, fingerprint and state.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              profile:
                description: The profile that owns the objects.
                type: string
            required:
            - profile
            type: object
          status:
            description: The report, written by the agent.
            properties:
              drifted:
                description: Objects that no longer match their entries. The hub confirms
                  each against the live object.
                items:
                  description: DriftNotice tells the hub to look at an object.
                  properties:
                    baseline:
                      description: |-
                        The resourceVersion in the entry that the object was compared with. The
                        notice is void once the entry has another.
                      type: string
                    change:
                      description: Modified, Deleted or Recreated.
                      type: string
                    detectedAt:
                      description: When the agent noticed.
                      format: date-time
                      type: string
                    lastHealth:
                      description: The health that a deleted object last had, if the
                        agent saw it.
                      type: string
                    manager:
                      description: The field manager whose entry changed along with
                        the object, if the agent saw one.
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
                    seenAt:
                      description: The resourceVersion that the object then had, unless
                        it was gone.
                      type: string
                  required:
                  - change
                  - detectedAt
                  - object
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The generation of the spec that the agent has caught
                  up with.
                format: int64
                type: integer
              unhealthy:
                description: Objects that are not healthy.
                items:
                  description: HealthNotice says why an object is not healthy.
                  properties:
                    message:
                      description: What the object's status says.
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
                    state:
                      description: Progressing, Failed or Missing.
                      type: string
                  required:
                  - object
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              unwatched:
                description: Resources that the agent cannot watch, each with the
                  error.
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
    subresources:
      status: {}
