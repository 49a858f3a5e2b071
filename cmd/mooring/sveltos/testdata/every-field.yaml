# Every field of Sveltos that Mooring carries, each with a value that is not its default.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: east
  namespace: default
  labels: {env: prod}
  annotations: {sharding.projectsveltos.io/key: blue, example.com/region: eu}
spec:
  kubeconfigName: east-access
  kubeconfigKeyName: config
  data: {zone: "004"}
  activeWindow: {from: "0 22 * * 5", to: "0 6 * * 1"}
  consecutiveFailureThreshold: 5
  tokenRequestRenewalOption:
    renewTokenRequestInterval: 1h0m0s
    tokenDuration: 5h
    saName: deployer
    saNamespace: access
    kubeconfigKeyName: renewed
  readinessChecks: &clusterChecks
    - name: dns
      resourceSelectors:
        - group: apps
          version: v1
          kind: Deployment
          namespace: kube-system
          name: coredns
          labelFilters: [{key: k8s-app, operation: Equal, value: kube-dns}]
          selector: {matchLabels: {tier: system}}
          evaluate: function evaluate() return {matching = true} end
          evaluateCEL: [{name: scaled, rule: resource.spec.replicas > 0}]
      condition: "function evaluate() return {result = #resources > 0, message = ''} end"
  livenessChecks: *clusterChecks
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: west, namespace: default}
spec: {paused: true, kubeconfigKeyName: value}
---
apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata:
  name: platform
  labels: {team: platform}
spec:
  clusterSelector:
    matchLabels: {env: prod}
    matchExpressions: [{key: site, operator: NotIn, values: [edge]}]
  clusterRefs:
    - {apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, namespace: default, name: west}
  syncMode: ContinuousWithDriftDetection
  tier: 50
  continueOnConflict: true
  continueOnError: true
  maxUpdate: 30%
  stopMatchingBehavior: LeavePolicies
  reloader: true
  dependsOn: [network]
  maxConsecutiveFailures: 4
  extraLabels: {team: platform}
  extraAnnotations: {example.com/contact: platform}
  templateResourceRefs:
    - identifier: billing
      resource: {apiVersion: v1, kind: ConfigMap, namespace: billing, name: "{{ .ClusterName }}"}
      optional: true
      ignoreStatusChanges: true
      watchFields: [data.account]
  patches:
    - patch: '[{op: add, path: /metadata/labels/cluster, value: "{{ .Cluster.metadata.name }}"}]'
      target: &target {group: apps, version: v1, kind: Deployment, namespace: web, name: front.*, labelSelector: a=b, annotationSelector: c=d}
  patchesFrom: &from
    - {kind: ConfigMap, namespace: fleet, name: more, optional: true}
  driftExclusions:
    - {paths: [/spec/replicas], target: *target}
  policyRefs:
    - {kind: GitRepository, namespace: flux-system, name: fleet, path: base, deploymentType: Local, optional: true, tier: 10, skipNamespaceCreation: true, force: true}
    - remoteURL: {url: "oci://registry.example/base:1", interval: 1m, secretRef: {namespace: fleet, name: registry}, insecureSkipTLSVerify: true, plainHTTP: true, template: true}
  kustomizationRefs:
    - kind: Bucket
      namespace: flux-system
      name: overlays
      path: "{{ .Cluster.metadata.labels.env }}"
      deploymentType: Local
      optional: true
      tier: 20
      skipNamespaceCreation: true
      force: true
      components: [../tls]
      targetNamespace: web
      values: {Region: eu}
      valuesFrom: *from
    - remoteURL: {url: "https://files.example/overlay.tgz", interval: 1h, secretRef: {namespace: fleet, name: files}, insecureSkipTLSVerify: true, plainHTTP: true}
  helmCharts:
    - repositoryURL: https://charts.example
      repositoryName: example
      chartName: example/web
      chartVersion: 1.2.3
      releaseName: web
      releaseNamespace: web
      values: |
        account: {{ getField "billing" "data.account" | quote }}
      valuesFrom: *from
      helmChartAction: Uninstall
      registryCredentialsConfig:
        credentials: {namespace: fleet, name: registry}
        key: config.json
        ca: {namespace: fleet, name: authority}
        insecureSkipTLSVerify: true
        plainHTTP: true
      provenanceVerification: {keyringSecretRef: {namespace: fleet, name: keyring}}
      options:
        skipCRDs: true
        skipSchemaValidation: true
        wait: true
        waitForJobs: true
        timeout: 10m0s
        disableHooks: true
        disableOpenAPIValidation: true
        atomic: true
        dependencyUpdate: true
        passCredentialsAll: true
        enableClientCache: true
        runTests: true
        description: The shop
        labels: {team: platform}
        postRenderStrategy: separate
        installOptions: {createNamespace: false, replace: false, disableHooks: true, takeOwnership: true, recoverAfterConsecutiveFailures: 2}
        upgradeOptions:
          force: true
          resetValues: true
          reuseValues: true
          resetThenReuseValues: true
          recreate: true
          maxHistory: 7
          cleanupOnFail: true
          subNotes: true
          upgradeCRDs: true
          disableHooks: true
          takeOwnership: true
        uninstallOptions: {keepHistory: true, disableHooks: true, deletionPropagation: foreground}
  validateHealths: &checks
    - name: available
      featureID: Helm
      group: apps
      version: v1
      kind: Deployment
      namespace: web
      labelFilters: [{key: app, operation: Different, value: batch}]
      script: function evaluate() return {healthy = not require("sprig").empty(obj.status)} end
      evaluateCEL: [{name: scaled, rule: resource.spec.replicas > 0}]
  postDeleteChecks: *checks
---
apiVersion: config.projectsveltos.io/v1beta1
kind: Profile
metadata:
  name: shop
  namespace: default
  labels: {projectsveltos.io/serviceaccount-name: deployer, projectsveltos.io/serviceaccount-namespace: default}
  annotations: {profile.projectsveltos.io/paused: "false", projectsveltos.io/tex-template: ok}
spec:
  maxUpdate: 2
  policyRefs: [{kind: Secret, name: shop}]
  preDeployChecks: &gates
    - {name: nodes, featureID: Resources, version: v1, kind: Node, labelFilters: [{key: pool, operation: Has}]}
  preDeleteChecks: *gates
