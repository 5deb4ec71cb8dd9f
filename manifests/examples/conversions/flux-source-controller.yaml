# Flux's source-controller v0.36.1 to v1.8.5, from v1beta1 and v1beta2 to v1.
#
#   crdfleet plan -f SOURCE_CONTROLLER/config/crd/bases -f flux-source-controller.yaml
#
# An artifact in the status now needs a digest, and has no checksum. Where an old
# controller has reported only the checksum, the digest is made from it.
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: helmcharts.source.toolkit.fluxcd.io
spec:
  rules:
    # The one file was merged before those of the list, which may be set as well.
    - from: .spec.valuesFile
      to: .spec.valuesFiles
      value: "[self] + parent.?valuesFiles.orValue([])"
      overwrite: true
    - from: .spec.accessFrom
      drop: true
    - to: .status.artifact.digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.artifact.checksum
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: gitrepositories.source.toolkit.fluxcd.io
spec:
  rules:
    # There is one Git client now.
    - from: .spec.gitImplementation
      drop: true
    - from: .spec.accessFrom
      drop: true
    - to: .status.artifact.digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.artifact.checksum
      drop: true
    - to: .status.includedArtifacts[*].digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.includedArtifacts[*].checksum
      drop: true
    - from: .status.contentConfigChecksum
      drop: true
    - from: .status.url
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: buckets.source.toolkit.fluxcd.io
spec:
  rules:
    - from: .spec.accessFrom
      drop: true
    - to: .status.artifact.digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.artifact.checksum
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: helmrepositories.source.toolkit.fluxcd.io
spec:
  rules:
    # This kind keeps its accessFrom.
    - to: .status.artifact.digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.artifact.checksum
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: ocirepositories.source.toolkit.fluxcd.io
spec:
  rules:
    - to: .status.artifact.digest
      when: has(parent.checksum)
      value: "'sha256:' + parent.checksum"
    - from: .status.artifact.checksum
      drop: true
    - from: .status.contentConfigChecksum
      drop: true
