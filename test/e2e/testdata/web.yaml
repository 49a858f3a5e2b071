apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: $NAME
data:
  GREETING: $GREETING
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: $NAME
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: localhost/sample:old
          args: [serve]
          envFrom:
            - configMapRef: {name: web}
          readinessProbe:
            httpGet: {port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: $NAME
spec:
  selector: {app: web}
  ports:
    - port: 8080
