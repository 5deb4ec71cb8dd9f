apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: full}
spec:
  disruption:
    consolidationPolicy: WhenUnderutilized
    expireAfter: 168h
  template:
    spec:
      nodeClassRef: {apiVersion: karpenter.k8s.aws/v1beta1, kind: EC2NodeClass, name: general}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
      kubelet: {maxPods: 117, clusterDNS: [10.0.0.10]}
---
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: when-empty}
spec:
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 30s, expireAfter: Never}
  template:
    spec:
      nodeClassRef: {name: general}
      requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
      resources: {}
---
apiVersion: karpenter.sh/v1beta1
kind: NodeClaim
metadata: {name: claim}
spec:
  nodeClassRef: {apiVersion: karpenter.k8s.aws/v1beta1, name: general}
  requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
  kubelet: {maxPods: 117}
