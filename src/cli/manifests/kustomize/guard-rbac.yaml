---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "__NAME__-guard"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: ["0-__NAME__-guard"]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "__NAME__-guard"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "__NAME__-guard"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
---
# The guard is armed only when every pod behind the Service can answer it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "__NAME__-endpoints"
  namespace: "__NAMESPACE__"
rules:
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "__NAME__-endpoints"
  namespace: "__NAMESPACE__"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "__NAME__-endpoints"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
