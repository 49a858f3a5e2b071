# Three clusters share what may be a small, busy machine. So nothing waits for the disk, and
# no controller of Kubernetes' own ends itself over a late lease.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  # Before Kubernetes 1.36.
  - |
    apiVersion: kubeadm.k8s.io/v1beta3
    kind: ClusterConfiguration
    etcd:
      local:
        extraArgs: {unsafe-no-fsync: "true"}
    controllerManager:
      extraArgs: {leader-elect: "false", horizontal-pod-autoscaler-sync-period: 2s}
    scheduler:
      extraArgs: {leader-elect: "false"}
  - |
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    etcd:
      local:
        extraArgs: [{name: unsafe-no-fsync, value: "true"}]
    controllerManager:
      extraArgs: [{name: leader-elect, value: "false"}, {name: horizontal-pod-autoscaler-sync-period, value: 2s}]
    scheduler:
      extraArgs: [{name: leader-elect, value: "false"}]
