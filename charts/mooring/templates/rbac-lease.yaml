apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
rules:
  # Leader election. RBAC cannot limit a create to one name, and the
  # Lease of a shard that was removed must still be read to take its clusters.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "mooring.deployments" . | replace " " ", " }}]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
{{ include "mooring.grantToHub" (list . "Role" "mooring-hub") }}
