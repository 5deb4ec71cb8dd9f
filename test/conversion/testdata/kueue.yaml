apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: full}
spec:
  cohort: research
  admissionChecks:
    - budget
    - capacity
  flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: used, namespace: default}
spec: {clusterQueue: full}
status:
  flavorUsage: [{name: spot, resources: [{name: cpu, total: "4"}]}]
  flavors: [{name: spot}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: AdmissionCheck
metadata: {name: budget}
spec: {controllerName: example.com/checks, retryDelayMinutes: 117}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: MultiKueueCluster
metadata: {name: worker}
spec:
  kubeConfig: {location: worker-access, locationType: Secret}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata: {name: training, namespace: default}
spec:
  priority: 100
  priorityClassName: urgent
  priorityClassSource: kueue.x-k8s.io/workloadpriorityclass
  podSets: [{name: main, count: 3, template: {spec: {containers: [{name: main, image: trainer}]}}}]
status:
  accumulatedPastExexcutionTimeSeconds: 60
  admission:
    clusterQueue: full
    podSetAssignments:
      - name: main
        topologyAssignment:
          levels: [zone, rack]
          domains: [{values: [z1, r1], count: 1}, {values: [z1, r2], count: 2}]
