apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.data.example.com
spec:
  group: data.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases, singular: database, shortNames: [db]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Engine, type: string, jsonPath: .spec.engine}
        - {name: Phase, type: string, jsonPath: .status.phase}
      schema:
        openAPIV3Schema:
          description: Database asks for a managed SQL server.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [engine]
              properties:
                engine:
                  description: Engine is the server to run.
                  type: string
                  enum: [postgres, mysql]
                storageGiB:
                  description: StorageGiB is the size of the data volume.
                  type: integer
                  minimum: 1
                  default: 10
            status:
              type: object
              properties:
                phase: {type: string}
                endpoint: {type: string}
