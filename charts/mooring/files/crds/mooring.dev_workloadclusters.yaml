---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workloadclusters.mooring.dev
spec:
  group: mooring.dev
  names:
    categories:
    - mooring
    kind: WorkloadCluster
    listKind: WorkloadClusterList
    plural: workloadclusters
    shortNames:
    - wlc
    singular: workloadcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="AgentReporting")].reason
      name: Agent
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
        description: WorkloadCluster registers a cluster with the hub. Its labels
          are what profiles select.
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
            description: How to reach the cluster, and where its agent runs.
            properties:
              activeWindow:
                description: When changes to the add-ons may start. Outside it they
                  wait, while repair goes on.
                properties:
                  from:
                    description: When the window opens, as five cron fields, such
                      as "0 22 * * 1-5".
                    maxLength: 200
                    minLength: 1
                    type: string
                  timeZone:
                    default: UTC
                    description: An IANA name, such as Europe/Lisbon.
                    maxLength: 100
                    type: string
                  to:
                    description: When it closes, in the same form.
                    maxLength: 200
                    minLength: 1
                    type: string
                required:
                - from
                - to
                type: object
              agent:
                default: {}
                description: Where the drift agent runs.
                properties:
                  image:
                    description: The agent's image. A cluster that names one is not
                      upgraded with the hub.
                    maxLength: 512
                    pattern: ^\S+$
                    type: string
                  namespace:
                    default: mooring-system
                    description: |-
                      The namespace in the workload cluster that holds the agent, the
                      inventories and the stored renders. It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: the agent's namespace holds the inventories and cannot
                        be changed
                      rule: self == oldSelf
                  placement:
                    default: InCluster
                    description: |-
                      InCluster pushes the agent as a Deployment. Hub runs it inside the hub,
                      for clusters that take no pod. It can be changed at any time.
                    enum:
                    - InCluster
                    - Hub
                    type: string
                  pullSecrets:
                    description: Names of Secrets in the agent's namespace in the
                      workload cluster. The hub does not create them.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: The container's requests and limits.
                    properties:
                      limits:
                        description: The most that the container may use.
                        properties:
                          cpu:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Cores, such as 100m.
                            x-kubernetes-int-or-string: true
                          memory:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Bytes, such as 64Mi.
                            x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        description: What the container is sure to get.
                        properties:
                          cpu:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Cores, such as 100m.
                            x-kubernetes-int-or-string: true
                          memory:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Bytes, such as 64Mi.
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  tolerations:
                    description: The pod's tolerations.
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
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              data:
                additionalProperties:
                  type: string
                description: Facts about the cluster for templates, which read them
                  as .Cluster.spec.data.
                type: object
              kubeconfigRef:
                description: The Secret, in this namespace, that holds the cluster's
                  kubeconfig.
                properties:
                  key:
                    default: value
                    description: |-
                      The key that holds the kubeconfig. Its current context is used, and
                      must carry its credentials inline.
                    type: string
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              paused:
                description: |-
                  Stops every write to the cluster: rollouts, repairs, withdrawals and
                  agent upgrades. The cluster catches up when it is resumed.
                type: boolean
            required:
            - kubeconfigRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the hub knows of the cluster.
            properties:
              clusterID:
                description: The UID of the cluster's kube-system namespace, which
                  tells a rebuilt cluster from its predecessor.
                type: string
              conditions:
                description: Ready, Reconciling, Stalled and AgentReporting.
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
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              version:
                description: The cluster's Kubernetes version.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name is used as a label value, so it may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
