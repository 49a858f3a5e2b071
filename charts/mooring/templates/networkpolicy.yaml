{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mooring.anyHub" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - ports:
        - port: metrics
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
{{- end }}
