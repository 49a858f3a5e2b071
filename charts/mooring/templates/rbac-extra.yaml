apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub-extra" | nindent 2 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        mooring.dev/aggregate-to-hub: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub-extra" | nindent 2 }}
{{ include "mooring.grantToHub" (list . "ClusterRole" "mooring-hub-extra") }}
{{- with .Values.rbac.extraRules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-hub-extra-rules" | nindent 2 }}
    mooring.dev/aggregate-to-hub: "true"
rules:
  {{- toYaml . | nindent 2 }}
{{- end }}
