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
    resources: [clusterprofiles, profiles, workloadclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [mooring.dev]
    resources: [clustersummaries]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [mooring.dev]
    resources: [clusterprofiles/status, clustersummaries/status, profiles/status, workloadclusters/status]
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
  # Renewed tokens go back into their kubeconfigs' Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [patch]
  # Cluster API: noticing it, mirroring its Clusters, and what templates read.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [clusters.cluster.x-k8s.io]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: [mooring.dev]
    resources: [workloadclusters]
    verbs: [create, delete]
  - apiGroups: [controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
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
    resourceNames: [clusterprofiles.mooring.dev, profiles.mooring.dev]
    verbs: [get]
  # To check what a tenant may read, and who asks for metrics.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- if .Values.metrics.enabled }}
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub" | nindent 2 }}
{{ include "mooring.grantToHub" (list . "ClusterRole" "mooring-hub") }}
