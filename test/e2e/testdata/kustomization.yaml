resources: [web.yaml]
configMapGenerator:
  - name: web
    namespace: $NAME
    behavior: replace
    literals: ["GREETING=kustomized in {{ .Region }}"]
replicas:
  - {name: web, count: 2}
