apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-{{ .Release.Revision }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: smoke
          image: localhost/sample:old
          args: [await, "http://shop:8080/"]
