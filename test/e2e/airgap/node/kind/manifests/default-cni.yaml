# kind insists on an object here. One node needs no more of a network than containerd's cni.template.
apiVersion: v1
kind: ConfigMap
metadata:
  name: no-network-add-on
  namespace: kube-system
