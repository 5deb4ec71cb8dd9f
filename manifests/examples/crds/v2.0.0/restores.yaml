apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: restores.data.example.com
spec:
  group: data.example.com
  scope: Namespaced
  names: {kind: Restore, plural: restores, singular: restore}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Backup, type: string, jsonPath: .spec.backup}
        - {name: Phase, type: string, jsonPath: .status.phase}
      schema:
        openAPIV3Schema:
          description: Restore loads a Backup into a Database.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [backup, database]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a restore cannot be changed; create another}
              properties:
                backup:
                  description: Backup names the snapshot to load.
                  type: string
                database:
                  description: Database names the Database to overwrite.
                  type: string
            status:
              type: object
              properties:
                phase: {type: string}
