# A small web server on every cluster labelled env=demo. Apply this file to the management cluster:
#
#   kubectl apply -f examples/hello.yaml
#   kubectl wait --for=condition=Ready clusterprofile/hello
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
  namespace: default
data:
  hello.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata:
      name: hello
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: page
      namespace: hello
    data:
      index.html: Hello from Mooring
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: hello
    spec:
      replicas: 2
      selector:
        matchLabels:
          app: web
      template:
        metadata:
          labels:
            app: web
        spec:
          containers:
            - name: nginx
              image: nginx:1.28
              ports:
                - name: http
                  containerPort: 80
              volumeMounts:
                - name: page
                  mountPath: /usr/share/nginx/html
          volumes:
            - name: page
              configMap:
                name: page
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: web
      namespace: hello
    spec:
      selector:
        app: web
      ports:
        - port: 80
          targetPort: http
---
apiVersion: mooring.dev/v1alpha1
kind: ClusterProfile
metadata:
  name: hello
spec:
  clusterSelector:
    matchLabels:
      env: demo
  policyRefs:
    - kind: ConfigMap
      namespace: default
      name: hello
