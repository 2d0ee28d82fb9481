apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.NAMESPACE.example
spec:
  group: NAMESPACE.example
  scope: Namespaced
  names:
    kind: Backup
    plural: backups
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        type: object
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Copies
      type: integer
      jsonPath: .copies
    schema:
      openAPIV3Schema:
        type: object
        properties:
          copies:
            type: integer
            default: 1
          mode:
            type: string
            pattern: ^[a-z]+$
          paths:
            type: array
            x-kubernetes-list-type: set
            items:
              type: string
