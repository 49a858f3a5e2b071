apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
  {{- with .Values.hub.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub" | nindent 2 }}
rules:
  # The patches are for finalizers.
  - apiGroups: [mooring.dev]
    resources: [clusterprofiles, workloadclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [mooring.dev]
    resources: [clustersummaries]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [mooring.dev]
    resources: [clusterprofiles/status, clustersummaries/status, workloadclusters/status]
    verbs: [update]
  - apiGroups: [mooring.dev]
    resources: [debuggingconfigurations]
    verbs: [list, watch]
  # Kubeconfigs and sources.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, gitrepositories, ocirepositories]
    verbs: [list, watch]
  # Previews that are too long for a status.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To tell the deletion of a profile from that of its CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [clusterprofiles.mooring.dev]
    verbs: [get]
  {{- if .Values.metrics.enabled }}
  # To check who asks for metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub" | nindent 2 }}
{{ include "mooring.grantToHub" (list . "ClusterRole" "mooring-hub") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
rules:
  # Leader election. RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [mooring-hub]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
{{ include "mooring.grantToHub" (list . "Role" "mooring-hub") }}
