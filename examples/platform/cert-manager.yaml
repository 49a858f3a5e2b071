# cert-manager, and an issuer that gets certificates from Let's Encrypt. Put in your own address.
apiVersion: v1
kind: ConfigMap
metadata:
  name: issuer
  namespace: default
data:
  issuer.yaml: |
    apiVersion: cert-manager.io/v1
    kind: ClusterIssuer
    metadata:
      name: letsencrypt
      annotations:
        config.kubernetes.io/depends-on: apps/namespaces/cert-manager/Deployment/cert-manager-webhook
    spec:
      acme:
        server: https://acme-v02.api.letsencrypt.org/directory
        email: platform@example.com
        privateKeySecretRef:
          name: letsencrypt-account
        solvers:
          - http01:
              ingress:
                ingressClassName: traefik
---
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: cert-manager
spec:
  clusterSelector:
    matchLabels:
      platform: standard
  helmCharts:
    - repositoryURL: oci://quay.io/jetstack/charts
      chartName: cert-manager
      chartVersion: v1.19.2
      releaseName: cert-manager
      releaseNamespace: cert-manager
      values: |
        crds:
          enabled: true
  policyRefs:
    - kind: ConfigMap
      namespace: default
      name: issuer
