apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  password: {{ randAlphaNum 16 | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: localhost/sample:old
          args: [serve]
          env:
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
          readinessProbe:
            httpGet: {port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - port: 8080
