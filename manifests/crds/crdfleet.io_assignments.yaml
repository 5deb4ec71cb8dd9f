---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: assignments.crdfleet.io
spec:
  group: crdfleet.io
  names:
    kind: Assignment
    listKind: AssignmentList
    plural: assignments
    singular: assignment
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Assignment is where the hub and one member's agent meet. It has the name of its
          ManagedCluster, and the hub makes and deletes it. Its content is no API: read the
          ManagedCluster's status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: AssignmentSpec is written by the hub.
            properties:
              work:
                description: Work says, in JSON, which revisions the member is to
                  have.
                type: string
            required:
            - work
            type: object
          status:
            description: AssignmentStatus is written by the agent.
            properties:
              report:
                description: |-
                  Report says, in JSON, how the member stands. It is text, so that nothing which one
                  agent writes can keep the hub from reading the others.
                maxLength: 524288
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
