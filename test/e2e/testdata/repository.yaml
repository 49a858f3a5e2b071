# A Helm repository, which serves the ConfigMap of the same name.
apiVersion: v1
kind: Pod
metadata:
  name: charts
  labels: {app: charts}
spec:
  automountServiceAccountToken: false
  containers:
    - name: server
      image: localhost/sample:old
      args: [serve]
      volumeMounts:
        - {name: files, mountPath: /files}
  volumes:
    - name: files
      configMap: {name: charts}
---
apiVersion: v1
kind: Service
metadata:
  name: charts
spec:
  selector: {app: charts}
  ports:
    - port: 8080
