# Cilium on every cluster labelled platform=standard. Delivery does not wait for
# the agent, so this works on a cluster that cannot run a pod yet.
#
#   kubectl apply -f examples/platform
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: cni
spec:
  clusterSelector:
    matchLabels:
      platform: standard
  # A cluster that loses the label keeps its network.
  stopMatchingBehavior: LeavePolicies
  helmCharts:
    - repositoryURL: https://helm.cilium.io
      chartName: cilium
      chartVersion: 1.18.6
      releaseName: cilium
      releaseNamespace: kube-system
      values: |
        ipam:
          mode: kubernetes
      valuesFrom:
        # Settings for one cluster, if it has any.
        - kind: ConfigMap
          name: "{{ .ClusterName }}-cilium"
          optional: true
