# Karpenter v0.37.0 to v1.1.5, from karpenter.sh/v1beta1 to v1.
#
#   crdfleet plan -f KARPENTER/pkg/apis/crds -f karpenter.yaml
#
# The kubelet's settings now belong to the provider's node class, which is another kind,
# so they can only be saved. Copy them there before the new Karpenter runs. The node
# classes have CRDs of their own, which these rules do not cover.
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: nodepools.karpenter.sh
spec:
  rules:
    - from: .spec.disruption.expireAfter
      to: .spec.template.spec.expireAfter
    - from: .spec.disruption.consolidationPolicy
      when: self == 'WhenUnderutilized'
      value: "'WhenEmptyOrUnderutilized'"
    # It is required now. A pool with no disruption at all gets it from the schema's default.
    - to: .spec.disruption.consolidateAfter
      when: has(object.spec.disruption)
      value: "'0s'"

    # karpenter.k8s.aws/v1beta1 becomes karpenter.k8s.aws.
    - from: .spec.template.spec.nodeClassRef.apiVersion
      to: .spec.template.spec.nodeClassRef.group
      value: self.split('/')[0]
    # Both are required now. These are the values on AWS: change them for another provider.
    - to: .spec.template.spec.nodeClassRef.group
      when: has(parent.name)
      value: "'karpenter.k8s.aws'"
    - to: .spec.template.spec.nodeClassRef.kind
      when: has(parent.name)
      value: "'EC2NodeClass'"

    - from: .spec.template.spec.kubelet
      drop: true
    # It could only ever be empty.
    - from: .spec.template.spec.resources
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: nodeclaims.karpenter.sh
spec:
  # No rule can read the pool, so a claim gets the new default for expireAfter, 720h,
  # whatever its pool says. Its spec cannot be changed afterwards. If your nodes must
  # live longer, fill it in here: {to: .spec.expireAfter, value: "'Never'"}.
  rules:
    - from: .spec.nodeClassRef.apiVersion
      to: .spec.nodeClassRef.group
      value: self.split('/')[0]
    - to: .spec.nodeClassRef.group
      when: has(parent.name)
      value: "'karpenter.k8s.aws'"
    - to: .spec.nodeClassRef.kind
      when: has(parent.name)
      value: "'EC2NodeClass'"
    - from: .spec.kubelet
      drop: true
