{{- if .Values.rbac.localDelivery }}
apiVersion: v1
kind: Namespace
metadata:
  {{- include "mooring.clusterMetadata" "mooring-local" | nindent 2 }}
  annotations:
    # It holds the records of what was delivered.
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub-local" | nindent 2 }}
    mooring.dev/aggregate-to-hub: "true"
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
kind: Role
metadata:
  namespace: mooring-local
  {{- include "mooring.clusterMetadata" "mooring-hub" | nindent 2 }}
rules:
  - apiGroups: [mooring.dev]
    resources: [resourcesummaries, resourcesummaries/status]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: mooring-local
  {{- include "mooring.clusterMetadata" "mooring-hub" | nindent 2 }}
{{ include "mooring.grantToHub" (list . "Role" "mooring-hub") }}
{{- end }}
