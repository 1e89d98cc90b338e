apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.examples.davit.dev
spec:
  group: examples.davit.dev
  names: {kind: Bundle, plural: bundles}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Namespaces, type: string, jsonPath: .status.usedNamespaces}
    - {name: Error, type: string, jsonPath: .status.error}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              resources:
                type: array
                items: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              observedGeneration: {type: integer}
              usedNamespaces: {type: array, items: {type: string}}
              error: {type: string}
