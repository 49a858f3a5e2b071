# A cluster registered without the CLI. Store its kubeconfig first, with the credentials inline:
#
#   kubectl config view --context east --minify --flatten > east.kubeconfig
#   kubectl create secret generic east-kubeconfig --namespace default --from-file=value=east.kubeconfig
apiVersion: mooring.dev/v1alpha1
kind: WorkloadCluster
metadata:
  name: east
  namespace: default
  labels:
    env: demo
spec:
  kubeconfigRef:
    name: east-kubeconfig
  agent:
    # Hub runs the agent inside the hub instead, for a cluster that takes no pod.
    placement: InCluster
