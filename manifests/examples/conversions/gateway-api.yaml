# Gateway API's experimental channel, v1.0.0 to v1.2.1.
#
#   crdfleet plan -f GATEWAY_API/config/crd/experimental -f gateway-api.yaml
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: backendtlspolicies.gateway.networking.k8s.io
spec:
  rules:
    # A policy can now target only its own namespace, so move any that names another. To have
    # those block, add  when: self == object.metadata.?namespace.orValue(self)
    - from: .spec.targetRef.namespace
      drop: true
    - from: .spec.targetRef
      to: .spec.targetRefs
      value: "[self]"

    # Each rule works on the result of the last, so the two after this one use the new name.
    - from: .spec.tls
      to: .spec.validation
    - from: .spec.validation.caCertRefs
      to: .spec.validation.caCertificateRefs
    - from: .spec.validation.wellKnownCACerts
      to: .spec.validation.wellKnownCACertificates
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: gatewayclasses.gateway.networking.k8s.io
spec:
  rules:
    # Each feature was a bare name.
    - from: .status.supportedFeatures[*]
      when: type(self) == string
      value: "{'name': self}"
