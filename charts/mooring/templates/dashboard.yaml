{{- if .Values.metrics.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "mooring.clusterMetadata" "mooring-dashboard" | nindent 2 }}
    {{- with .Values.metrics.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  mooring.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
