apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata: {name: databases.data.example.com}
spec:
  rules:
    - {from: .spec.storageGiB, to: .spec.storage, value: "string(self) + 'Gi'"}
