apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.data.example.com
spec:
  group: data.example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups, singular: backup}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Database, type: string, jsonPath: .spec.database}
        - {name: Completed, type: date, jsonPath: .status.completionTime}
      schema:
        openAPIV3Schema:
          description: Backup asks for one snapshot of a Database.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [database]
              properties:
                database:
                  description: Database names a Database in the same namespace.
                  type: string
                keepDays:
                  description: KeepDays is how long the snapshot is kept.
                  type: integer
                  minimum: 1
                  default: 30
            status:
              type: object
              properties:
                completionTime: {type: string, format: date-time}
