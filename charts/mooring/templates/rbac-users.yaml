apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-viewer" | nindent 2 }}
    {{- if .Values.rbac.aggregateToView }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [mooring.dev]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-editor" | nindent 2 }}
    {{- if .Values.rbac.aggregateToEdit }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [mooring.dev]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [mooring.dev]
    resources: [clusterprofiles, debuggingconfigurations, profiles, workloadclusters]
    verbs: [create, update, patch, delete, deletecollection]
  # For the annotation that abandons a withdrawal.
  - apiGroups: [mooring.dev]
    resources: [clustersummaries]
    verbs: [patch]
---
# For a RoleBinding in a tenant's namespace. Whoever could edit a WorkloadCluster
# could draw any ClusterProfile's content, so tenants only read those.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-tenant" | nindent 2 }}
rules:
  - apiGroups: [mooring.dev]
    resources: [profiles]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [mooring.dev]
    resources: [clustersummaries, workloadclusters]
    verbs: [get, list, watch]
