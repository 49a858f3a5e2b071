apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
rules:
  # Leader election. RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [mooring-hub]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
{{ include "mooring.grantToHub" (list . "Role" "mooring-hub") }}
