---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: debuggingconfigurations.mooring.dev
spec:
  group: mooring.dev
  names:
    categories:
    - mooring
    kind: DebuggingConfiguration
    listKind: DebuggingConfigurationList
    plural: debuggingconfigurations
    singular: debuggingconfiguration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hub
      name: Hub
      type: integer
    - jsonPath: .spec.agent
      name: Agent
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DebuggingConfiguration changes the log verbosity of the hub or the agents
          in the cluster where it is created, without a restart.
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
            description: The verbosity of each component.
            properties:
              agent:
                description: The verbosity of agents that run in this cluster, from
                  0 to 5.
                format: int32
                maximum: 5
                minimum: 0
                type: integer
              hub:
                description: The verbosity of the hub, and of the agents that run
                  inside it, from 0 to 5.
                format: int32
                maximum: 5
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources: {}
