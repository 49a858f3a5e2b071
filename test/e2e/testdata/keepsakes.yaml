# What a withdrawal must leave, beside the namespace.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notes.$NAME.example.com
spec:
  group: $NAME.example.com
  names: {kind: Note, plural: notes}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  namespace: $NAME
  annotations:
    mooring.dev/wait: "false" # No pod uses it, so it may stay unbound.
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Mi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  namespace: $NAME
  annotations:
    mooring.dev/delete: Never
---
# This one goes, though its CRD stays.
apiVersion: $NAME.example.com/v1
kind: Note
metadata:
  name: note
  namespace: $NAME
