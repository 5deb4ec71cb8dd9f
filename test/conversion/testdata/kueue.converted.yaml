apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: full}
spec:
  cohortName: research
  admissionChecksStrategy:
    admissionChecks:
      - name: budget
      - name: capacity
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: used, namespace: default}
spec: {clusterQueue: full}
status:
  flavorsUsage: [{name: spot, resources: [{name: cpu, total: "4"}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: budget}
spec: {controllerName: example.com/checks}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: worker}
spec:
  clusterSource:
    kubeConfig: {location: worker-access, locationType: Secret}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: training, namespace: default}
spec:
  priority: 100
  priorityClassRef:
    group: kueue.x-k8s.io
    kind: WorkloadPriorityClass
    name: urgent
  podSets: [{name: main, count: 3, template: {spec: {containers: [{name: main, image: trainer}]}}}]
status:
  accumulatedPastExecutionTimeSeconds: 60
  admission:
    clusterQueue: full
    podSetAssignments:
      - name: main
        topologyAssignment:
          levels: [zone, rack]
          slices: [{domainCount: 2, podCounts: {individual: [1, 2]}, valuesPerLevel: [{individual: {roots: [z1, z1]}}, {individual: {roots: [r1, r2]}}]}]
