# Traefik as the ingress controller, with three replicas on clusters labelled env=prod.
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: ingress
spec:
  clusterSelector:
    matchLabels:
      platform: standard
  helmCharts:
    - repositoryURL: https://traefik.github.io/charts
      chartName: traefik
      chartVersion: 37.1.1
      releaseName: traefik
      releaseNamespace: traefik
      values: |
        deployment:
          replicas: {{ if eq (dig "env" "" .Cluster.metadata.labels) "prod" }}3{{ else }}1{{ end }}
  patches:
    - target: {kind: Deployment, name: traefik}
      patch: |
        spec:
          template:
            spec:
              priorityClassName: system-cluster-critical
