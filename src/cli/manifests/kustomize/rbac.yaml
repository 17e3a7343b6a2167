apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "__NAME__-reader"
rules:__READS__
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "__NAME__-reader"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "__NAME__-reader"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "__NAME__-injector"
rules:__INJECTS__
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "__NAME__-injector"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "__NAME__-injector"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "__NAME__-secret"
  namespace: "__NAMESPACE__"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["__NAME__"]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "__NAME__-secret"
  namespace: "__NAMESPACE__"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "__NAME__-secret"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "__NAME__-last-good"
  namespace: "__NAMESPACE__"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["__NAME__-last-good"]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "__NAME__-last-good"
  namespace: "__NAMESPACE__"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "__NAME__-last-good"}
subjects:
  - {kind: ServiceAccount, name: "__NAME__", namespace: "__NAMESPACE__"}
