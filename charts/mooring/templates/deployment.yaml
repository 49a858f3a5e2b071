{{- $hub := $.Values.hub }}
{{- range $name := splitList " " (include "mooring.deployments" $) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: {{ $.Release.Namespace | quote }}
  {{- include "mooring.clusterMetadata" $name | nindent 2 }}
spec:
  replicas: {{ $hub.replicas }}
  selector:
    matchLabels:
      {{- include "mooring.selector" $name | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "mooring.selector" $name | fromYaml) (include "mooring.anyHub" $ | fromYaml) ($hub.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $hub.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: mooring-hub
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hub
          image: {{ $hub.image | default (include "mooring.image" (list $ "mooring-hub")) | quote }}
          imagePullPolicy: {{ $hub.pullPolicy }}
          args:
            - --leader-elect
            - --namespace={{ $.Release.Namespace }}
            {{- if ne $name "mooring-hub" }}
            - --shard={{ trimPrefix "mooring-hub-shard-" $name }}
            {{- else if gt (int $.Values.shards) 1 }}
            - --shards={{ $.Values.shards }}
            {{- end }}
            - --health-probe-bind-address=:8081
            - --metrics-bind-address={{ ternary ":8443" "0" $.Values.metrics.enabled }}
            - --agent-image=$(AGENT_IMAGE)
            {{- with $.Values.agent.pullSecrets }}
            - --agent-pull-secrets={{ join "," . }}
            {{- end }}
            {{- with $.Values.agent.resources }}
            - {{ print "--agent-resources=" (toJson .) | quote }}
            {{- end }}
            {{- with $.Values.agent.tolerations }}
            - {{ print "--agent-tolerations=" (toJson .) | quote }}
            {{- end }}
            {{- with $.Values.tenants.allowedURLs }}
            - {{ print "--tenant-allowed-urls=" (join "," .) | quote }}
            {{- end }}
            {{- with $.Values.tenants.reviewInterval }}
            - --tenant-review-interval={{ . }}
            {{- end }}
            {{- with $hub.capiOnboardAnnotation }}
            - --capi-onboard-annotation={{ . }}
            {{- end }}
            {{- range $hub.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: AGENT_IMAGE
              value: {{ $.Values.agent.image | default (include "mooring.image" (list $ "mooring-agent")) | quote }}
            {{- with $hub.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: probes
              containerPort: 8081
            {{- if $.Values.metrics.enabled }}
            - name: metrics
              containerPort: 8443
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            timeoutSeconds: 5
          resources:
            {{- toYaml $hub.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mooring.selector" $name | nindent 14 }}
      {{- with $hub.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $hub $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
