{{- if .Values.metrics.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "mooring.anyHub" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
      appProtocol: https
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mooring.clusterMetadata" "mooring-metrics-reader" | nindent 2 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- else if or .Values.metrics.serviceMonitor.enabled .Values.metrics.prometheusRule.enabled }}
{{- fail "metrics.serviceMonitor and metrics.prometheusRule need metrics.enabled" }}
{{- end }}
