{{- if .Values.metrics.serviceMonitor.enabled }}
{{- /* The hub's certificate cannot be verified, so the scraper shows a token that is good for metrics alone. */}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "mooring.clusterMetadata" "mooring-metrics-reader" | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "mooring.clusterMetadata" "mooring-metrics-reader" | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: mooring-metrics-reader
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mooring.clusterMetadata" "mooring-metrics-reader" | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mooring-metrics-reader
subjects:
  - kind: ServiceAccount
    name: mooring-metrics-reader
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
    {{- with .Values.metrics.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "mooring.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ .Values.metrics.serviceMonitor.interval }}
      authorization:
        credentials:
          name: mooring-metrics-reader
          key: token
      tlsConfig:
        insecureSkipVerify: true
{{- end }}
