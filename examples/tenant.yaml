# The team "shop" delivers its own add-on to the clusters that are registered in its namespace. See docs/tenancy.md.
#
# An administrator applies all but the last two objects: the namespace, the team's
# rights on the hub, and a ClusterProfile that gives its account rights in its clusters.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shop-profiles
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mooring-tenant}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop}
---
# Not the role edit, which could read the kubeconfigs in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shop-sources
  namespace: shop
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shop-sources
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop-sources}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-rights
  namespace: mooring-system
data:
  rights.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: deployer, namespace: shop}
    rules:
      - {apiGroups: [""], resources: [configmaps, services], verbs: [get, create, patch, delete]}
      - {apiGroups: [apps], resources: [deployments], verbs: [get, create, patch, delete]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: deployer, namespace: shop}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
    subjects:
      - {kind: ServiceAccount, name: deployer, namespace: shop}
---
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: shop-rights
spec:
  clusterSelector:
    matchLabels: {team: shop}
  policyRefs:
    # Without a namespace this would be read from the cluster's, where the team can write it.
    - {kind: ConfigMap, namespace: mooring-system, name: shop-rights}
---
# The team applies these two.
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
  namespace: shop
data:
  settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: storefront, namespace: shop}
    data: {currency: EUR}
---
apiVersion: mooring.dev/v1alpha1
kind: Profile
metadata:
  name: storefront
  namespace: shop
spec:
  serviceAccountName: deployer
  clusterSelector:
    matchLabels: {team: shop}
  policyRefs:
    - {kind: ConfigMap, name: storefront}
