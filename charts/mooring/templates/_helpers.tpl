{{/* Names are fixed, as a cluster has one hub. */}}
{{- define "mooring.labels" -}}
app.kubernetes.io/name: mooring-hub
app.kubernetes.io/part-of: mooring
{{- end }}

{{/* The names of the Deployments and their Leases, separated by spaces. */}}
{{- define "mooring.deployments" -}}
mooring-hub
{{- if gt (int .Values.shards) 1 }}{{ range until (int .Values.shards) }} mooring-hub-shard-{{ . }}{{ end }}{{ end }}
{{- end }}

{{/* Takes a Deployment's name. No selector matches another's pods. */}}
{{- define "mooring.selector" -}}
app.kubernetes.io/name: {{ . }}
app.kubernetes.io/part-of: mooring
{{- end }}

{{/* Selects the pods of all those Deployments. */}}
{{- define "mooring.anyHub" -}}
app.kubernetes.io/component: hub
app.kubernetes.io/part-of: mooring
{{- end }}

{{/* Takes the root and an image's name. */}}
{{- define "mooring.image" -}}
{{- $root := first . -}}
{{- $tag := $root.Values.image.tag | default $root.Chart.AppVersion | replace "+" "_" -}}
{{ trimSuffix "/" $root.Values.image.registry }}/{{ last . }}:{{ $tag }}
{{- end }}

{{/* Takes the name of a cluster-scoped object. */}}
{{- define "mooring.clusterMetadata" -}}
name: {{ . }}
labels:
  {{- include "mooring.labels" . | nindent 2 }}
{{- end }}

{{/* Takes the root. More labels may follow. */}}
{{- define "mooring.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "mooring.clusterMetadata" "mooring-hub" }}
{{- end }}

{{/* Takes the root, and a role's kind and name. It ends a binding of that role to the hub. */}}
{{- define "mooring.grantToHub" -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 }}
subjects:
  - kind: ServiceAccount
    name: mooring-hub
    namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}
