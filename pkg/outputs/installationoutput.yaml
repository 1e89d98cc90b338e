apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: installationoutputs.davit.dev
spec:
  group: davit.dev
  scope: Namespaced
  names:
    kind: InstallationOutput
    listKind: InstallationOutputList
    plural: installationoutputs
    singular: installationoutput
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: App Name, type: string, jsonPath: .spec.name}
    - {name: App Namespace, type: string, jsonPath: .spec.namespace}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Output Names, type: string, jsonPath: .status.outputNames, priority: 1}
    - {name: Used Namespaces, type: string, jsonPath: .status.deploy.usedNamespaces, priority: 1}
    schema:
      openAPIV3Schema:
        description: What an app uses and what it produced. Each deploy of the app writes it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [name, namespace]
            properties:
              name: {type: string, description: The app's name.}
              namespace: {type: string, description: The namespace of the app's record.}
          status:
            type: object
            properties:
              phase:
                description: How far the last deploy has come.
                type: string
                enum: [Running, Succeeded, Failed]
              conditions:
                description: Ready is True if the last deploy that began to apply its plan succeeded. A refused plan leaves it as it was.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
              outputs:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, sensitive]
                  properties:
                    name: {type: string}
                    type: {type: string, description: The value's JSON type. Not set while the value is absent.}
                    sensitive: {type: boolean}
                    value:
                      description: A string as it is, anything else as JSON. Not set if sensitive, absent or above 16 KiB.
                      type: string
              outputNames: {type: string, description: "The outputs' names, joined by commas."}
              deploy:
                type: object
                properties:
                  usedNamespaces:
                    description: Where the app has resources. An empty name stands for cluster scope.
                    type: array
                    items: {type: string}
                  usedGroupKinds:
                    type: array
                    items:
                      type: object
                      properties:
                        group: {type: string}
                        kind: {type: string}
                  resourceCount: {type: integer, format: int64}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-installationoutput-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [davit.dev]
  resources: [installationoutputs, installationoutputs/status]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-installationoutput-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [davit.dev]
  resources: [installationoutputs]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [davit.dev]
  resources: [installationoutputs/status]
  verbs: [get, update, patch]
