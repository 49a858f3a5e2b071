{{- if $.Values.podDisruptionBudget.enabled }}
{{- range $name := splitList " " (include "mooring.deployments" $) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: {{ $.Release.Namespace | quote }}
  {{- include "mooring.clusterMetadata" $name | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "mooring.selector" $name | nindent 6 }}
{{- end }}
{{- end }}
