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
              consecutiveFailureThreshold:
                default: 3
                description: How many probes, or runs of livenessChecks, must fail
                  in a row before status.connectionStatus is Down.
                format: int32
                minimum: 1
                type: integer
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
              livenessChecks:
                description: What must keep holding for status.connectionStatus to
                  be Healthy. Delivery and repair go on regardless.
                items:
                  description: |-
                    ClusterCheck is a condition over a set of objects in a workload cluster.
                    A check that errors or names an unknown kind does not pass.
                  properties:
                    condition:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the objects as the global
                        resources, and returns {pass=bool, message=string}; result stands for pass too.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resourceSelectors:
                      description: The objects that the condition gets.
                      items:
                        description: ResourceSelector selects the objects of one kind
                          that meet all of its requirements.
                        properties:
                          evaluate:
                            description: Lua 5.1 that defines evaluate(). It gets
                              an object as the global obj, and returns {matching=bool}.
                            maxLength: 65536
                            type: string
                          evaluateCEL:
                            description: CEL rules over the variable resource. One
                              true rule selects an object.
                            items:
                              description: CELRule is one named CEL expression.
                              properties:
                                name:
                                  description: Names the rule in status.
                                  minLength: 1
                                  type: string
                                rule:
                                  description: An expression that yields a boolean.
                                  maxLength: 16384
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              - rule
                              type: object
                            maxItems: 50
                            type: array
                            x-kubernetes-list-type: atomic
                          group:
                            description: The API group of the objects; empty for the
                              core group.
                            type: string
                          kind:
                            description: The kind of the objects.
                            minLength: 1
                            type: string
                          labelFilters:
                            description: Narrows the objects by label.
                            items:
                              description: LabelFilter is one requirement on a label.
                              properties:
                                key:
                                  description: The label's key.
                                  minLength: 1
                                  type: string
                                operation:
                                  description: How the label is compared.
                                  enum:
                                  - Equal
                                  - Different
                                  - Has
                                  - DoesNotHave
                                  type: string
                                value:
                                  description: The value, for Equal and Different.
                                  type: string
                              required:
                              - key
                              - operation
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: Narrows the objects by name.
                            type: string
                          namespace:
                            description: The namespace of the objects. Without it,
                              all namespaces.
                            type: string
                          selector:
                            description: Narrows the objects by label, in Kubernetes'
                              own form.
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
                          version:
                            description: The API version of the objects.
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - version
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - condition
                  - name
                  - resourceSelectors
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              paused:
                description: |-
                  Stops every write to the cluster: rollouts, repairs, withdrawals and
                  agent upgrades. The cluster catches up when it is resumed.
                type: boolean
              readinessChecks:
                description: What must hold before a new or rebuilt cluster gets anything.
                  Once they have passed, they are not run again.
                items:
                  description: |-
                    ClusterCheck is a condition over a set of objects in a workload cluster.
                    A check that errors or names an unknown kind does not pass.
                  properties:
                    condition:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the objects as the global
                        resources, and returns {pass=bool, message=string}; result stands for pass too.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resourceSelectors:
                      description: The objects that the condition gets.
                      items:
                        description: ResourceSelector selects the objects of one kind
                          that meet all of its requirements.
                        properties:
                          evaluate:
                            description: Lua 5.1 that defines evaluate(). It gets
                              an object as the global obj, and returns {matching=bool}.
                            maxLength: 65536
                            type: string
                          evaluateCEL:
                            description: CEL rules over the variable resource. One
                              true rule selects an object.
                            items:
                              description: CELRule is one named CEL expression.
                              properties:
                                name:
                                  description: Names the rule in status.
                                  minLength: 1
                                  type: string
                                rule:
                                  description: An expression that yields a boolean.
                                  maxLength: 16384
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              - rule
                              type: object
                            maxItems: 50
                            type: array
                            x-kubernetes-list-type: atomic
                          group:
                            description: The API group of the objects; empty for the
                              core group.
                            type: string
                          kind:
                            description: The kind of the objects.
                            minLength: 1
                            type: string
                          labelFilters:
                            description: Narrows the objects by label.
                            items:
                              description: LabelFilter is one requirement on a label.
                              properties:
                                key:
                                  description: The label's key.
                                  minLength: 1
                                  type: string
                                operation:
                                  description: How the label is compared.
                                  enum:
                                  - Equal
                                  - Different
                                  - Has
                                  - DoesNotHave
                                  type: string
                                value:
                                  description: The value, for Equal and Different.
                                  type: string
                              required:
                              - key
                              - operation
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: Narrows the objects by name.
                            type: string
                          namespace:
                            description: The namespace of the objects. Without it,
                              all namespaces.
                            type: string
                          selector:
                            description: Narrows the objects by label, in Kubernetes'
                              own form.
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
                          version:
                            description: The API version of the objects.
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - version
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - condition
                  - name
                  - resourceSelectors
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              tokenRequestRenewalOption:
                description: Makes the hub renew the kubeconfig's ServiceAccount token
                  before it expires, even while the cluster is paused.
                properties:
                  kubeconfigKeyName:
                    default: re-kubeconfig
                    description: |-
                      The key of the Secret that takes the renewed kubeconfig. Unless it is kubeconfigRef.key,
                      the original stays as it is, and counts again as soon as someone changes it.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  renewTokenRequestInterval:
                    description: The age at which a token is replaced. One that has
                      spent half of its life is replaced sooner.
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                  saName:
                    description: The ServiceAccount's name, by default that of the
                      kubeconfig's token.
                    maxLength: 253
                    type: string
                  saNamespace:
                    description: The ServiceAccount's namespace, by default that of
                      the kubeconfig's token.
                    maxLength: 63
                    type: string
                  tokenDuration:
                    description: The life to ask for, by default the interval, and
                      never under ten minutes. The cluster may grant less.
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                required:
                - renewTokenRequestInterval
                type: object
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
                description: Ready, Reconciling, Stalled and AgentReporting; with
                  the settings for them, Live and TokenRenewed.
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
              connectionStatus:
                description: Down once spec.consecutiveFailureThreshold probes, or
                  runs of livenessChecks, have failed in a row.
                enum:
                - Healthy
                - Down
                type: string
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
    selectableFields:
    - jsonPath: .status.clusterID
    served: true
    storage: true
    subresources:
      status: {}
