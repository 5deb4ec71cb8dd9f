apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: full}
spec:
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: 0s
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
      expireAfter: 168h
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: when-empty}
spec:
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 30s}
  template:
    spec:
      nodeClassRef: {name: general, group: karpenter.k8s.aws, kind: EC2NodeClass}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
      expireAfter: Never
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: claim}
spec:
  nodeClassRef: {group: karpenter.k8s.aws, name: general, kind: EC2NodeClass}
  requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
