# What the hub needs to deliver ConfigMaps to its own cluster, with deploymentType Local. See docs/local.md.
apiVersion: v1
kind: Namespace
metadata:
  name: mooring-local
---
# The inventories and stored renders.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mooring-local-records
  namespace: mooring-local
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [mooring.dev]
    resources: [resourcesummaries, resourcesummaries/status]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mooring-local-records
  namespace: mooring-local
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mooring-local-records}
subjects:
  - {kind: ServiceAccount, name: mooring-hub, namespace: mooring-system}
---
# To identify the cluster, and to wait for namespaces and kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mooring-local-records
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kubernetes]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mooring-local-records
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mooring-local-records}
subjects:
  - {kind: ServiceAccount, name: mooring-hub, namespace: mooring-system}
---
# One rule for each kind that profiles deliver locally.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mooring-local-content
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mooring-local-content
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mooring-local-content}
subjects:
  - {kind: ServiceAccount, name: mooring-hub, namespace: mooring-system}
