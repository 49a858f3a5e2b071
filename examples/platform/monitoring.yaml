# Prometheus, Alertmanager and Grafana. Each cluster labels its metrics with its
# name, and Grafana's password comes from a Secret on the hub:
#
#   kubectl create secret generic grafana-admin --namespace default --from-literal=password=...
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: monitoring
spec:
  clusterSelector:
    matchLabels:
      platform: standard
  templateResourceRefs:
    - identifier: admin
      resource: {kind: Secret, namespace: default, name: grafana-admin}
      watchFields: [data.password]
  helmCharts:
    - repositoryURL: https://prometheus-community.github.io/helm-charts
      chartName: kube-prometheus-stack
      chartVersion: 80.4.1
      releaseName: monitoring
      releaseNamespace: monitoring
      values: |
        prometheus:
          prometheusSpec:
            externalLabels:
              cluster: {{ .Cluster.metadata.name | quote }}
        grafana:
          adminPassword: {{ .MgmtResources.admin.data.password | b64dec | quote }}
  extraLabels:
    team: observability
