# The least that a dry run needs. Apply it in each namespace that the app uses.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-plan
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit-plan
rules:
# The app's record and inventory are ConfigMaps.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list]
# The kinds that the app has, or is about to have. These are those of examples/hello.
- apiGroups: [""]
  resources: [secrets, services]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit-plan
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: davit-plan}
subjects:
- {kind: ServiceAccount, name: davit-plan}
