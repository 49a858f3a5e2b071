image:
  # Holds mooring-hub and mooring-agent. No image is published yet: push them with
  # `make images REGISTRY=...`. "localhost" is for images that are loaded into the nodes.
  registry: localhost
  # The default is the chart's appVersion.
  tag: ""

crds:
  # The CRDs are upgraded with the release, and stay when it is uninstalled.
  install: true

# With more than one, mooring-hub coordinates, and the Deployments mooring-hub-shard-0,
# mooring-hub-shard-1 and so on divide the clusters. The values under hub hold for each.
shards: 1

hub:
  # A whole reference, such as one with a digest, in place of image.registry and image.tag.
  image: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []
  # One leads, and the others stand by.
  replicas: 2
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 2Gi
  # If set, only the Cluster API Clusters that have this annotation are mirrored.
  capiOnboardAnnotation: ""
  extraArgs: []
  # Such as HTTPS_PROXY.
  extraEnv: []
  podAnnotations: {}
  podLabels: {}
  serviceAccountAnnotations: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}
  priorityClassName: ""

# A WorkloadCluster can override each of these in spec.agent.
agent:
  image: ""
  # Names of Secrets in the agent's namespace in each workload cluster. The hub does not create them.
  pullSecrets: []
  # Empty keeps the hub's own: requests of 10m and 40Mi, and a limit of 512Mi.
  resources: {}
  tolerations: []

tenants:
  # URL prefixes that Profiles may fetch from, such as https://charts.example.com/ or oci://ghcr.io/acme.
  allowedURLs: []
  # How soon a change to a tenant's right to read an object on the hub takes effect.
  reviewInterval: 30s

rbac:
  # Adds mooring-viewer to the built-in role view.
  aggregateToView: true
  # Adds mooring-editor to the built-in roles edit and admin. Anyone who can edit a namespace
  # can then register a cluster, and receive the content of every profile, Secrets included.
  aggregateToEdit: false
  # Lets the hub keep the records of `deploymentType: Local`. What it delivers needs extraRules too.
  localDelivery: false
  # More rights for the hub in the management cluster.
  extraRules: []

podDisruptionBudget:
  enabled: true

metrics:
  enabled: true
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

networkPolicy:
  # Admits nothing to the hub's pods but metricsFrom, to the metrics port.
  enabled: false
  # NetworkPolicy peers. Empty admits nobody.
  metricsFrom: []
