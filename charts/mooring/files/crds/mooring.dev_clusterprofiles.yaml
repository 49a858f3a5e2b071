---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterprofiles.mooring.dev
spec:
  group: mooring.dev
  names:
    categories:
    - mooring
    kind: ClusterProfile
    listKind: ClusterProfileList
    plural: clusterprofiles
    shortNames:
    - cprof
    singular: clusterprofile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.clusters.matched
      name: Clusters
      type: integer
    - jsonPath: .status.clusters.drifted
      name: Drifted
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterProfile says which add-ons go to which clusters.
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
            description: What to deliver, where, and how.
            properties:
              activeWindow:
                description: When changes may start. A cluster's own window must be
                  open too.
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
              clusterRefs:
                description: Clusters that match whatever their labels.
                items:
                  description: ClusterRef names a WorkloadCluster.
                  properties:
                    apiVersion:
                      description: May be given, as in an object reference.
                      type: string
                    kind:
                      description: May be given, as in an object reference. Clusters
                        go by namespace and name, whatever their kind.
                      type: string
                    name:
                      description: The cluster's name.
                      minLength: 1
                      type: string
                    namespace:
                      description: The cluster's namespace.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              clusterSelector:
                description: 'Selects WorkloadClusters by label: in every namespace
                  or, for a Profile, in its own. An empty selector matches nothing.'
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              continueOnConflict:
                description: Goes on to later objects when one is held by someone
                  else. The profile is still not Ready.
                type: boolean
              continueOnError:
                description: Goes on to later objects when one fails. The profile
                  is still not Ready, and nothing is pruned.
                type: boolean
              dependsOn:
                description: |-
                  Profiles of the same kind and namespace that must be Ready on a cluster before this one changes
                  there. They are delivered wherever this one is, and removed after it.
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              driftExclusions:
                description: Fields that are set when an object is created and then
                  left to others.
                items:
                  description: DriftExclusion leaves some fields of some objects to
                    others.
                  properties:
                    paths:
                      description: JSON pointers into the object, such as /spec/replicas.
                      items:
                        pattern: ^/.+
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    target:
                      description: The objects concerned. Without it, all of them.
                      properties:
                        annotationSelector:
                          description: A selector over annotations, written like a
                            label selector.
                          type: string
                        group:
                          description: A regular expression for the whole API group.
                          type: string
                        kind:
                          description: A regular expression for the whole kind.
                          type: string
                        labelSelector:
                          description: A label selector, written as for kubectl.
                          type: string
                        name:
                          description: A regular expression for the whole name.
                          type: string
                        namespace:
                          description: A regular expression for the whole namespace.
                          type: string
                        version:
                          description: A regular expression for the whole API version.
                          type: string
                      type: object
                  required:
                  - paths
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              extraAnnotations:
                additionalProperties:
                  type: string
                description: Set on the top-level metadata of every object.
                type: object
              extraLabels:
                additionalProperties:
                  type: string
                description: Set on the top-level metadata of every object.
                type: object
              helmCharts:
                description: Helm releases, installed in this order and removed in
                  reverse.
                items:
                  description: HelmChart is one Helm release. Its addresses, names,
                    version and values are templates.
                  properties:
                    chartName:
                      description: The chart's name in its repository or registry.
                      type: string
                    chartVersion:
                      description: The chart's version, or a range such as 1.2.x.
                        Required for a repository or registry.
                      type: string
                    git:
                      description: A Git repository that holds the chart, in the folder
                        that chartName gives.
                      properties:
                        interval:
                          default: 5m
                          description: How often to look for a change.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        ref:
                          description: A branch, a tag, a full reference or a full
                            commit hash; without it, the default branch.
                          type: string
                        secretRef:
                          description: |-
                            A Secret with, for HTTPS, token, or username and password, and optionally
                            caFile; or, for SSH, identity and known_hosts.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        template:
                          description: Makes every file of a policyRefs source a template.
                          type: boolean
                        url:
                          description: An https://, http://, ssh:// or user@host:path
                            address.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    helmChartAction:
                      default: Install
                      description: Install keeps the release installed. Uninstall
                        makes sure that it is not.
                      enum:
                      - Install
                      - Uninstall
                      type: string
                    options:
                      default: {}
                      description: As the flags of the Helm CLI.
                      properties:
                        atomic:
                          description: Implies wait. Undoes a failed install or upgrade,
                            and does not try it again until its input changes.
                          type: boolean
                        dependencyUpdate:
                          description: Downloads the dependencies that the chart lists
                            and does not contain.
                          type: boolean
                        description:
                          description: The description that `helm history` shows.
                          type: string
                        disableHooks:
                          description: Runs no hooks at all.
                          type: boolean
                        disableOpenAPIValidation:
                          description: 'Always in effect: objects are validated by
                            the API server alone.'
                          type: boolean
                        enableClientCache:
                          description: 'Always in effect: a chart is downloaded once
                            for the whole fleet.'
                          type: boolean
                        installOptions:
                          default: {}
                          description: Options for the first install.
                          properties:
                            createNamespace:
                              default: true
                              description: Creates missing namespaces.
                              type: boolean
                            disableHooks:
                              description: Runs no install hooks.
                              type: boolean
                            recoverAfterConsecutiveFailures:
                              default: 5
                              description: After this many failures of its hooks in
                                a row, a release that was never deployed starts again
                                from its first hook.
                              format: int32
                              minimum: 1
                              type: integer
                            replace:
                              default: true
                              description: Reuses the name of an uninstalled release
                                whose history was kept.
                              type: boolean
                            takeOwnership:
                              description: Adopts an existing release and existing
                                objects, as the profile's takeOwnership does, for
                                this chart alone.
                              type: boolean
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for the release's records.
                          type: object
                        passCredentialsAll:
                          description: Sends the repository's credentials to other
                            hosts that its index names.
                          type: boolean
                        postRenderStrategy:
                          description: With nohooks, patches and extra metadata leave
                            the hooks alone. Otherwise they cover them.
                          enum:
                          - combined
                          - separate
                          - nohooks
                          type: string
                        runTests:
                          description: Runs the test hooks after each install or upgrade.
                            They must pass.
                          type: boolean
                        skipCRDs:
                          description: Leaves out the chart's crds/ folder.
                          type: boolean
                        skipSchemaValidation:
                          description: Does not check the values against the chart's
                            schema.
                          type: boolean
                        timeout:
                          default: 5m
                          description: How long each hook, and the wait, may take
                            before the release counts as failed.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        uninstallOptions:
                          description: Options for the removal.
                          properties:
                            deletionPropagation:
                              description: What becomes of the dependants of deleted
                                objects. The default is background.
                              enum:
                              - orphan
                              - foreground
                              - background
                              type: string
                            disableHooks:
                              description: Runs no delete hooks.
                              type: boolean
                            keepHistory:
                              description: Leaves the release's records, marked as
                                uninstalled.
                              type: boolean
                          type: object
                        upgradeOptions:
                          default: {}
                          description: Options for upgrades.
                          properties:
                            cleanupOnFail:
                              description: Deletes the objects that a failed upgrade
                                added, and does not try it again until its input changes.
                              type: boolean
                            disableHooks:
                              description: Runs no upgrade hooks.
                              type: boolean
                            force:
                              description: Deletes and recreates an object when an
                                immutable field changes.
                              type: boolean
                            maxHistory:
                              default: 2
                              description: How many of the release's revisions are
                                kept; 0 for all.
                              format: int32
                              minimum: 0
                              type: integer
                            recreate:
                              description: 'Has no effect, in Sveltos or here: Helm
                                4 restarts no pods of its own accord. See the profile''s
                                reloader.'
                              type: boolean
                            resetThenReuseValues:
                              description: Starts from the last release's values and
                                the new chart's defaults.
                              type: boolean
                            resetValues:
                              description: Uses only the chart's and the profile's
                                values. That is the default, and overrides the next
                                two.
                              type: boolean
                            reuseValues:
                              description: Starts from the last release's values and
                                its chart's defaults.
                              type: boolean
                            subNotes:
                              description: Keeps the notes of subcharts too.
                              type: boolean
                            takeOwnership:
                              description: The same as installOptions.takeOwnership.
                              type: boolean
                            upgradeCRDs:
                              default: true
                              description: Keeps the CRDs in crds/ up to date. If
                                false, they are only created.
                              type: boolean
                          type: object
                        wait:
                          description: Holds the post hooks, and the next chart, until
                            the release's objects are healthy.
                          type: boolean
                        waitForJobs:
                          description: Makes wait cover Jobs too.
                          type: boolean
                      type: object
                    provenanceVerification:
                      description: Refuses a chart that is not signed by a key in
                        a keyring.
                      properties:
                        keyringSecretRef:
                          description: A Secret with the public keys under keyring.gpg.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - keyringSecretRef
                      type: object
                    registryCredentialsConfig:
                      description: How to reach the repository or registry.
                      properties:
                        ca:
                          description: A Secret with the server's certificate authority
                            under ca.crt.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        credentials:
                          description: A Secret with a Docker config, or with username
                            and password.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        insecureSkipTLSVerify:
                          description: Accepts any server certificate.
                          type: boolean
                        key:
                          description: The key of the Docker config in that Secret;
                            without it, .dockerconfigjson or config.json.
                          type: string
                        plainHTTP:
                          description: Speaks to an OCI registry without TLS.
                          type: boolean
                      type: object
                    releaseName:
                      description: The release's name.
                      minLength: 1
                      type: string
                    releaseNamespace:
                      description: The release's namespace.
                      minLength: 1
                      type: string
                    repositoryName:
                      description: A name for the repository, which chartName may
                        carry as a prefix.
                      type: string
                    repositoryURL:
                      description: |-
                        A chart repository (http:// or https://), an OCI registry (oci://), or a
                        chart inside one of Flux's sources: gitrepository://namespace/name/path,
                        and likewise ocirepository:// and bucket://.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    signatureVerification:
                      description: Mooring cannot verify cosign signatures, and refuses
                        a profile that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot verify cosign signatures; use provenanceVerification,
                          or verify in a Flux OCIRepository
                        rule: "false"
                    values:
                      description: The chart's values, in YAML.
                      type: string
                    valuesFrom:
                      description: More values. Plain sources override the inline
                        values, and templated ones override both.
                      items:
                        description: |-
                          ValueFrom names a ConfigMap or Secret on the hub. Its content is a template
                          if it is annotated mooring.dev/template.
                        properties:
                          kind:
                            description: The object's kind.
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          name:
                            description: The object's name. It is a name template.
                            minLength: 1
                            type: string
                          namespace:
                            description: The object's namespace; without it, that
                              of each cluster. It is a name template.
                            type: string
                          optional:
                            description: Treats a missing object as an empty one,
                              not as an error.
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - releaseName
                  - releaseNamespace
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of repositoryURL and git
                    rule: has(self.repositoryURL) != has(self.git)
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              kustomizationRefs:
                description: Sources to build with Kustomize.
                items:
                  description: KustomizationRef names a source to build with Kustomize.
                  properties:
                    allowEmpty:
                      description: Prunes without approval when the source renders
                        nothing.
                      type: boolean
                    components:
                      description: Components to add to the kustomization, relative
                        to path. Each is a template.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    deploymentType:
                      default: Remote
                      description: |-
                        Remote delivers to each matching cluster. Local delivers, for each matching
                        cluster, to the management cluster, ahead of the remote content.
                      enum:
                      - Remote
                      - Local
                      type: string
                    force:
                      description: |-
                        Deletes and recreates an object when an immutable field changes.
                        CRDs, Namespaces and volumes are never recreated.
                      type: boolean
                    git:
                      description: A Git repository to fetch.
                      properties:
                        interval:
                          default: 5m
                          description: How often to look for a change.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        ref:
                          description: A branch, a tag, a full reference or a full
                            commit hash; without it, the default branch.
                          type: string
                        secretRef:
                          description: |-
                            A Secret with, for HTTPS, token, or username and password, and optionally
                            caFile; or, for SSH, identity and known_hosts.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        template:
                          description: Makes every file of a policyRefs source a template.
                          type: boolean
                        url:
                          description: An https://, http://, ssh:// or user@host:path
                            address.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    kind:
                      description: 'The kind of an object on the hub: a ConfigMap,
                        a Secret, or one of Flux''s sources.'
                      enum:
                      - ConfigMap
                      - Secret
                      - GitRepository
                      - OCIRepository
                      - Bucket
                      type: string
                    name:
                      description: That object's name. It is a name template.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    namespace:
                      description: That object's namespace; without it, that of each
                        cluster. It is a name template.
                      maxLength: 1024
                      type: string
                    optional:
                      description: Treats a missing source as an empty one, not as
                        an error.
                      type: boolean
                    path:
                      description: |-
                        A folder or file inside the source; without it, the root. It is a template.
                        In policyRefs, a ConfigMap or Secret is always read whole.
                      type: string
                    remoteURL:
                      description: A file, archive or OCI artifact to download.
                      properties:
                        insecureSkipTLSVerify:
                          description: Accepts any server certificate.
                          type: boolean
                        interval:
                          default: 5m
                          description: How often to look for a change.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        plainHTTP:
                          description: Speaks to an OCI registry without TLS.
                          type: boolean
                        secretRef:
                          description: A Secret with token, or username and password,
                            and optionally caFile.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        template:
                          description: Makes every file of a policyRefs source a template.
                          type: boolean
                        url:
                          description: An http://, https:// or oci:// address.
                          maxLength: 2048
                          pattern: ^(https?|oci)://.+
                          type: string
                      required:
                      - url
                      type: object
                    skipNamespaceCreation:
                      description: Waits for a missing namespace instead of creating
                        it.
                      type: boolean
                    targetNamespace:
                      description: The namespace of every namespaced object, whatever
                        the build says.
                      maxLength: 63
                      type: string
                    tier:
                      default: 100
                      description: 'Settles which source of this profile provides
                        an object that several declare: the lower wins.'
                      format: int32
                      minimum: 1
                      type: integer
                    values:
                      additionalProperties:
                        type: string
                      description: |-
                        If there are any values, each built object is a template over them, as in
                        {{ .Region }}. The values are themselves templates.
                      type: object
                    valuesFrom:
                      description: More values, one a key. Templated sources override
                        inline values, and plain ones override both.
                      items:
                        description: |-
                          ValueFrom names a ConfigMap or Secret on the hub. Its content is a template
                          if it is annotated mooring.dev/template.
                        properties:
                          kind:
                            description: The object's kind.
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          name:
                            description: The object's name. It is a name template.
                            minLength: 1
                            type: string
                          namespace:
                            description: The object's namespace; without it, that
                              of each cluster. It is a name template.
                            type: string
                          optional:
                            description: Treats a missing object as an empty one,
                              not as an error.
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                  x-kubernetes-validations:
                  - message: template is for policyRefs; give values to make the built
                      objects templates
                    rule: '!(has(self.git) && has(self.git.template) && self.git.template)
                      && !(has(self.remoteURL) && has(self.remoteURL.template) &&
                      self.remoteURL.template)'
                  - message: give exactly one of kind, remoteURL and git
                    rule: '[has(self.kind), has(self.remoteURL), has(self.git)].filter(given,
                      given).size() == 1'
                  - message: a source with a kind needs a name
                    rule: '!has(self.kind) || has(self.name)'
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              maxConsecutiveFailures:
                description: |-
                  Stops trying an object after this many failures in a row, until the
                  input changes. Without it the hub keeps trying, ever more slowly.
                format: int32
                minimum: 1
                type: integer
              maxUpdate:
                anyOf:
                - type: integer
                - type: string
                description: 'How many clusters take a change at once: a number, or
                  a percentage that is rounded up. Without it, or with 0, all do.'
                pattern: ^(100|[0-9]{1,2})%$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 0 to 1000000
                  rule: type(self) != int || self >= 0 && self <= 1000000
              patches:
                description: Applied, in order, to the objects of all three sorts
                  of content.
                items:
                  description: Patch changes objects after they are rendered.
                  properties:
                    patch:
                      description: A strategic merge patch or a JSON 6902 patch, in
                        YAML or JSON. It is a template.
                      minLength: 1
                      type: string
                    target:
                      description: The objects to patch. Without it, a strategic merge
                        patch goes to the object that it names.
                      properties:
                        annotationSelector:
                          description: A selector over annotations, written like a
                            label selector.
                          type: string
                        group:
                          description: A regular expression for the whole API group.
                          type: string
                        kind:
                          description: A regular expression for the whole kind.
                          type: string
                        labelSelector:
                          description: A label selector, written as for kubectl.
                          type: string
                        name:
                          description: A regular expression for the whole name.
                          type: string
                        namespace:
                          description: A regular expression for the whole namespace.
                          type: string
                        version:
                          description: A regular expression for the whole API version.
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              patchesFrom:
                description: |-
                  More patches: each value of each object is one {patch, target}. They follow
                  the inline patches, those of templated sources first.
                items:
                  description: |-
                    ValueFrom names a ConfigMap or Secret on the hub. Its content is a template
                    if it is annotated mooring.dev/template.
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: The object's name. It is a name template.
                      minLength: 1
                      type: string
                    namespace:
                      description: The object's namespace; without it, that of each
                        cluster. It is a name template.
                      type: string
                    optional:
                      description: Treats a missing object as an empty one, not as
                        an error.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              paused:
                description: 'Stops every write for this profile: rollouts, repairs
                  and withdrawals. It catches up when it is resumed.'
                type: boolean
              policyRefs:
                description: Sources of plain YAML or JSON.
                items:
                  description: PolicyRef names a source of plain YAML or JSON.
                  properties:
                    allowEmpty:
                      description: Prunes without approval when the source renders
                        nothing.
                      type: boolean
                    deploymentType:
                      default: Remote
                      description: |-
                        Remote delivers to each matching cluster. Local delivers, for each matching
                        cluster, to the management cluster, ahead of the remote content.
                      enum:
                      - Remote
                      - Local
                      type: string
                    force:
                      description: |-
                        Deletes and recreates an object when an immutable field changes.
                        CRDs, Namespaces and volumes are never recreated.
                      type: boolean
                    git:
                      description: A Git repository to fetch.
                      properties:
                        interval:
                          default: 5m
                          description: How often to look for a change.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        ref:
                          description: A branch, a tag, a full reference or a full
                            commit hash; without it, the default branch.
                          type: string
                        secretRef:
                          description: |-
                            A Secret with, for HTTPS, token, or username and password, and optionally
                            caFile; or, for SSH, identity and known_hosts.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        template:
                          description: Makes every file of a policyRefs source a template.
                          type: boolean
                        url:
                          description: An https://, http://, ssh:// or user@host:path
                            address.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - url
                      type: object
                    kind:
                      description: 'The kind of an object on the hub: a ConfigMap,
                        a Secret, or one of Flux''s sources.'
                      enum:
                      - ConfigMap
                      - Secret
                      - GitRepository
                      - OCIRepository
                      - Bucket
                      type: string
                    name:
                      description: That object's name. It is a name template.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    namespace:
                      description: That object's namespace; without it, that of each
                        cluster. It is a name template.
                      maxLength: 1024
                      type: string
                    optional:
                      description: Treats a missing source as an empty one, not as
                        an error.
                      type: boolean
                    path:
                      description: |-
                        A folder or file inside the source; without it, the root. It is a template.
                        In policyRefs, a ConfigMap or Secret is always read whole.
                      type: string
                    remoteURL:
                      description: A file, archive or OCI artifact to download.
                      properties:
                        insecureSkipTLSVerify:
                          description: Accepts any server certificate.
                          type: boolean
                        interval:
                          default: 5m
                          description: How often to look for a change.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                          type: string
                        plainHTTP:
                          description: Speaks to an OCI registry without TLS.
                          type: boolean
                        secretRef:
                          description: A Secret with token, or username and password,
                            and optionally caFile.
                          properties:
                            name:
                              description: The Secret's name.
                              minLength: 1
                              type: string
                            namespace:
                              description: The Secret's namespace; without it, that
                                of each cluster.
                              type: string
                          required:
                          - name
                          type: object
                        template:
                          description: Makes every file of a policyRefs source a template.
                          type: boolean
                        url:
                          description: An http://, https:// or oci:// address.
                          maxLength: 2048
                          pattern: ^(https?|oci)://.+
                          type: string
                      required:
                      - url
                      type: object
                    skipNamespaceCreation:
                      description: Waits for a missing namespace instead of creating
                        it.
                      type: boolean
                    tier:
                      default: 100
                      description: 'Settles which source of this profile provides
                        an object that several declare: the lower wins.'
                      format: int32
                      minimum: 1
                      type: integer
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of kind, remoteURL and git
                    rule: '[has(self.kind), has(self.remoteURL), has(self.git)].filter(given,
                      given).size() == 1'
                  - message: a source with a kind needs a name
                    rule: '!has(self.kind) || has(self.name)'
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              postDeleteChecks:
                description: Must pass, after the objects are gone, for a withdrawal
                  to finish.
                items:
                  description: |-
                    Check is a condition over objects in the workload cluster. Every selected
                    object must pass. When none is selected, a deploy check fails and a delete
                    check passes. A check that errors or names an unknown kind does not pass.
                  properties:
                    evaluateCEL:
                      description: CEL rules over the variable resource. One true
                        rule is enough. With a script, both must pass.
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
                    featureID:
                      description: The sort of content that the check holds back.
                        Without it, or if the profile has none of that sort, all content.
                      enum:
                      - Resources
                      - Helm
                      - Kustomize
                      type: string
                    group:
                      description: The API group of the objects; empty for the core
                        group.
                      type: string
                    jobCheck:
                      description: Mooring cannot run a Job as a check, and refuses
                        a profile that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot run a Job as a check; deliver the
                          Job, and depend on it
                        rule: "false"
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
                    metricQueries:
                      description: Refused, like metricSource.
                      items:
                        description: |-
                          Unsupported stands for a safeguard that Mooring lacks. It is in the schema
                          only to be refused: a lenient client would drop an unknown field silently.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: size(self) == 0
                    metricSource:
                      description: Mooring cannot query metrics, and refuses a profile
                        that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: "false"
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The namespace of the objects. Without it, all namespaces.
                      type: string
                    script:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the object as its argument and
                        as the global obj, and returns {healthy=bool, message=string}.
                      maxLength: 65536
                      type: string
                    version:
                      description: The API version of the objects.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              preDeleteChecks:
                description: Must pass before the profile is withdrawn from a cluster.
                items:
                  description: |-
                    Check is a condition over objects in the workload cluster. Every selected
                    object must pass. When none is selected, a deploy check fails and a delete
                    check passes. A check that errors or names an unknown kind does not pass.
                  properties:
                    evaluateCEL:
                      description: CEL rules over the variable resource. One true
                        rule is enough. With a script, both must pass.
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
                    featureID:
                      description: The sort of content that the check holds back.
                        Without it, or if the profile has none of that sort, all content.
                      enum:
                      - Resources
                      - Helm
                      - Kustomize
                      type: string
                    group:
                      description: The API group of the objects; empty for the core
                        group.
                      type: string
                    jobCheck:
                      description: Mooring cannot run a Job as a check, and refuses
                        a profile that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot run a Job as a check; deliver the
                          Job, and depend on it
                        rule: "false"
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
                    metricQueries:
                      description: Refused, like metricSource.
                      items:
                        description: |-
                          Unsupported stands for a safeguard that Mooring lacks. It is in the schema
                          only to be refused: a lenient client would drop an unknown field silently.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: size(self) == 0
                    metricSource:
                      description: Mooring cannot query metrics, and refuses a profile
                        that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: "false"
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The namespace of the objects. Without it, all namespaces.
                      type: string
                    script:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the object as its argument and
                        as the global obj, and returns {healthy=bool, message=string}.
                      maxLength: 65536
                      type: string
                    version:
                      description: The API version of the objects.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              preDeployChecks:
                description: Must pass before a revision is applied.
                items:
                  description: |-
                    Check is a condition over objects in the workload cluster. Every selected
                    object must pass. When none is selected, a deploy check fails and a delete
                    check passes. A check that errors or names an unknown kind does not pass.
                  properties:
                    evaluateCEL:
                      description: CEL rules over the variable resource. One true
                        rule is enough. With a script, both must pass.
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
                    featureID:
                      description: The sort of content that the check holds back.
                        Without it, or if the profile has none of that sort, all content.
                      enum:
                      - Resources
                      - Helm
                      - Kustomize
                      type: string
                    group:
                      description: The API group of the objects; empty for the core
                        group.
                      type: string
                    jobCheck:
                      description: Mooring cannot run a Job as a check, and refuses
                        a profile that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot run a Job as a check; deliver the
                          Job, and depend on it
                        rule: "false"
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
                    metricQueries:
                      description: Refused, like metricSource.
                      items:
                        description: |-
                          Unsupported stands for a safeguard that Mooring lacks. It is in the schema
                          only to be refused: a lenient client would drop an unknown field silently.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: size(self) == 0
                    metricSource:
                      description: Mooring cannot query metrics, and refuses a profile
                        that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: "false"
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The namespace of the objects. Without it, all namespaces.
                      type: string
                    script:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the object as its argument and
                        as the global obj, and returns {healthy=bool, message=string}.
                      maxLength: 65536
                      type: string
                    version:
                      description: The API version of the objects.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              reloader:
                description: |-
                  Rolls the Deployments, StatefulSets and DaemonSets of this profile when
                  a ConfigMap or Secret of this profile that they use changes.
                type: boolean
              rollout:
                description: Stages, deadlines and automatic rollback.
                properties:
                  autoRollback:
                    description: |-
                      When a cluster fails, returns every cluster that the change has reached
                      to its last healthy render, until the input changes again.
                    type: boolean
                  progressDeadline:
                    default: 10m
                    description: How long a cluster has to become healthy before it
                      counts as failed.
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                  skipOfflineAfter:
                    default: 5m
                    description: |-
                      How long the rollout waits for a cluster that is offline or paused. That
                      cluster then catches up when it is back.
                    pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$
                    type: string
                  stages:
                    description: |-
                      The stages, in order. A cluster belongs to the first that selects it,
                      and those that none selects go last.
                    items:
                      description: Stage is a group of clusters that takes a change
                        after the stages before it are healthy on it.
                      properties:
                        clusterSelector:
                          description: Selects among the profile's clusters. The last
                            stage may leave it out, to take all that remain.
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
                        maxUpdate:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Replaces the profile's maxUpdate. A percentage
                            is of this stage's clusters.
                          pattern: ^(100|[0-9]{1,2})%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be from 0 to 1000000
                            rule: type(self) != int || self >= 0 && self <= 1000000
                        name:
                          description: The name, for status and approvals.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        requireApproval:
                          description: Has each change wait for `mooring approve`
                            before it enters this stage.
                          type: boolean
                        soakTime:
                          description: How long all of this stage's clusters must
                            stay healthy before the next stage starts.
                          pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: only the last stage may leave out clusterSelector
                      rule: self.all(s, has(s.clusterSelector) || s.name == self[size(self)
                        - 1].name)
                type: object
              serviceAccountName:
                description: |-
                  For a Profile only: the ServiceAccount, in the Profile's namespace, whose rights it
                  has in each workload cluster and on the hub. Without it, the one named default.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              setRefs:
                description: Mooring has no cluster sets, and refuses a profile that
                  names one.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: Mooring has no cluster sets; use clusterSelector or clusterRefs
                  rule: size(self) == 0
              stopMatchingBehavior:
                default: WithdrawPolicies
                description: |-
                  Whether add-ons are deleted or left in place when a cluster stops
                  matching or the profile is deleted.
                enum:
                - WithdrawPolicies
                - LeavePolicies
                type: string
              syncMode:
                default: ContinuousWithDriftDetection
                description: |-
                  ContinuousWithDriftDetection applies every change and repairs drift.
                  ContinuousWithDriftReport applies every change and only reports drift.
                  Continuous applies every change and leaves drift until the next one.
                  OneTime stops after the first complete apply on each cluster.
                  DryRun writes nothing to the clusters and stores a preview.
                enum:
                - ContinuousWithDriftDetection
                - ContinuousWithDriftReport
                - Continuous
                - OneTime
                - DryRun
                type: string
              takeOwnership:
                description: Adopts objects that exist already and belong to no profile.
                  Without it they are conflicts.
                type: boolean
              templateResourceRefs:
                description: Objects on the hub that templates may read.
                items:
                  description: TemplateResourceRef makes an object on the hub available
                    to templates. A change to it renders them again.
                  properties:
                    identifier:
                      description: The name under which templates find it, in .MgmtResources
                        and getResource.
                      maxLength: 253
                      minLength: 1
                      type: string
                    ignoreStatusChanges:
                      description: Hides the object's status, so that changes to it
                        render nothing.
                      type: boolean
                    optional:
                      description: Leaves the identifier out if the object is missing,
                        where that is otherwise an error.
                      type: boolean
                    resource:
                      description: The object.
                      properties:
                        apiVersion:
                          default: v1
                          description: The object's API version.
                          type: string
                        kind:
                          description: The object's kind.
                          minLength: 1
                          type: string
                        name:
                          description: The object's name. It is a name template.
                          minLength: 1
                          type: string
                        namespace:
                          description: The object's namespace, if its kind has one;
                            without it, that of each cluster. It is a name template.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    watchFields:
                      description: Dotted paths, such as data.region. Templates see
                        only these, and only their changes count.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - identifier
                  - resource
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-map-keys:
                - identifier
                x-kubernetes-list-type: map
              tier:
                default: 100
                description: |-
                  Settles which profile gets an object that several declare: the lower
                  tier wins, and a tie stays with the holder.
                format: int32
                minimum: 1
                type: integer
              validateHealths:
                description: Must pass, after a revision is applied, for it to be
                  Ready.
                items:
                  description: |-
                    Check is a condition over objects in the workload cluster. Every selected
                    object must pass. When none is selected, a deploy check fails and a delete
                    check passes. A check that errors or names an unknown kind does not pass.
                  properties:
                    evaluateCEL:
                      description: CEL rules over the variable resource. One true
                        rule is enough. With a script, both must pass.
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
                    featureID:
                      description: The sort of content that the check holds back.
                        Without it, or if the profile has none of that sort, all content.
                      enum:
                      - Resources
                      - Helm
                      - Kustomize
                      type: string
                    group:
                      description: The API group of the objects; empty for the core
                        group.
                      type: string
                    jobCheck:
                      description: Mooring cannot run a Job as a check, and refuses
                        a profile that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot run a Job as a check; deliver the
                          Job, and depend on it
                        rule: "false"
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
                    metricQueries:
                      description: Refused, like metricSource.
                      items:
                        description: |-
                          Unsupported stands for a safeguard that Mooring lacks. It is in the schema
                          only to be refused: a lenient client would drop an unknown field silently.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: size(self) == 0
                    metricSource:
                      description: Mooring cannot query metrics, and refuses a profile
                        that asks for it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: Mooring cannot query metrics; check objects with
                          script or evaluateCEL
                        rule: "false"
                    name:
                      description: Names the check in status.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: The namespace of the objects. Without it, all namespaces.
                      type: string
                    script:
                      description: |-
                        Lua 5.1 that defines evaluate(). It gets the object as its argument and
                        as the global obj, and returns {healthy=bool, message=string}.
                      maxLength: 65536
                      type: string
                    version:
                      description: The API version of the objects.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              withdrawalDelay:
                default: 30s
                description: How long a cluster that stops matching keeps its add-ons,
                  so that a slip can be corrected.
                pattern: ^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the profile stands across the fleet.
            properties:
              awaitingApproval:
                description: |-
                  Up to ten revisions whose deletions, or whose entry into a stage, wait for a person. Approve one with
                  `mooring approve` or the annotation mooring.dev/approve.
                items:
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              clusters:
                description: Clusters by state.
                properties:
                  drifted:
                    description: Clusters with unrepaired drift.
                    format: int32
                    type: integer
                  matched:
                    description: Clusters that the profile selects.
                    format: int32
                    type: integer
                  ready:
                    description: Matched clusters on which the current revision is
                      applied and healthy.
                    format: int32
                    type: integer
                  stalled:
                    description: Clusters that need a change from a person.
                    format: int32
                    type: integer
                  withdrawing:
                    description: Clusters that no longer match and still have the
                      add-ons.
                    format: int32
                    type: integer
                required:
                - drifted
                - matched
                - ready
                - stalled
                - withdrawing
                type: object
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
              notReady:
                description: Up to ten clusters that are not Ready, stalled ones first.
                  Each ClusterSummary has the detail.
                items:
                  description: ClusterProblem says why one cluster is not Ready.
                  properties:
                    cluster:
                      description: The cluster, as namespace/name.
                      type: string
                    message:
                      description: The message of that condition.
                      type: string
                    reason:
                      description: The reason of its ClusterSummary's Ready condition.
                      type: string
                  required:
                  - cluster
                  - message
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              rollout:
                description: How far the latest change has got.
                properties:
                  changedAt:
                    description: |-
                      When the input last changed for a cluster that has a revision to go back to.
                      The annotation mooring.dev/rollback takes this value.
                    format: date-time
                    type: string
                  completeUpTo:
                    description: Every change up to this time has been rolled out,
                      and is no longer rolled back by itself.
                    format: date-time
                    type: string
                  rolledBack:
                    description: Clusters that hold back a revision that was rolled
                      back.
                    format: int32
                    type: integer
                  stages:
                    description: The stages, if the profile has maxUpdate or rollout.
                      The one for the clusters that no stage selects has no name.
                    items:
                      description: StageStatus says how far one stage has got.
                      properties:
                        approval:
                          description: What to approve, while it awaits approval.
                          type: string
                        clusters:
                          description: The clusters in the stage.
                          format: int32
                          type: integer
                        failed:
                          description: Those that halt the rollout.
                          format: int32
                          type: integer
                        message:
                          description: What it waits for, or why it has halted.
                          type: string
                        moving:
                          description: Those that have their turn and are not healthy
                            yet.
                          format: int32
                          type: integer
                        name:
                          description: The stage's name.
                          type: string
                        skipped:
                          description: Those that are passed over, as they are offline
                            or paused.
                          format: int32
                          type: integer
                        state:
                          description: Pending, AwaitingApproval, Progressing, Soaking,
                            Halted or Complete.
                          type: string
                        updated:
                          description: Those that are healthy on the wanted revision.
                          format: int32
                          type: integer
                      required:
                      - clusters
                      - failed
                      - moving
                      - skipped
                      - state
                      - updated
                      type: object
                    maxItems: 11
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name is used as a label value, so it may have at most 63 characters
          rule: size(self.metadata.name) <= 63
        - message: names that start with "tenant." are kept for Profiles
          rule: '!self.metadata.name.startsWith(''tenant.'')'
        - message: only a Profile has a serviceAccountName; a ClusterProfile acts
            with the hub's rights
          rule: '!has(self.spec.serviceAccountName)'
    served: true
    storage: true
    subresources:
      status: {}
