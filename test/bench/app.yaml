# One application of the benchmark's add-on: ten objects. Its number replaces the N in app-N.
apiVersion: v1
kind: ServiceAccount
metadata: {name: app-N}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: app-N}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: app-N}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app-N}
subjects:
  - {kind: ServiceAccount, name: app-N}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-N-settings}
data: {value: declared, log-level: info, listen: ":8080"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-N-features}
data: {value: declared, cache: "true", tracing: "false"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-N-rules}
data:
  value: declared
  rules.yaml: |
    groups:
      - name: availability
        rules:
          - alert: Down
            expr: up == 0
            for: 5m
---
apiVersion: v1
kind: Secret
metadata: {name: app-N}
data: {value: ZGVjbGFyZWQ=}
---
apiVersion: v1
kind: Service
metadata: {name: app-N}
spec:
  selector: {app: app-N}
  ports:
    - {name: http, port: 80, protocol: TCP, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-N}
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels: {app: app-N}
  template:
    metadata:
      labels: {app: app-N}
    spec:
      serviceAccountName: app-N
      containers:
        - name: app
          image: example.com/app:1.0
          envFrom:
            - configMapRef: {name: app-N-settings}
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: app-N}
spec:
  podSelector:
    matchLabels: {app: app-N}
  ingress:
    - ports:
        - {port: http, protocol: TCP}
