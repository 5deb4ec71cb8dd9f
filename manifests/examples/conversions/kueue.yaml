# Kueue v0.14.0 to v0.16.0, from v1beta1 to v1beta2, for its CRDs with no conversion webhook.
#
#   crdfleet plan -f KUEUE/config/components/crd/bases -f kueue.yaml
#
# v1beta1 stays served, with its old schema.
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  rules:
    - from: .spec.cohort
      to: .spec.cohortName
    # The strategy's list may not be empty.
    - from: .spec.admissionChecks
      when: size(self) == 0
      drop: true
    # A queue could set only one of the two lists. If it has both, this rule fails and says so.
    - from: .spec.admissionChecks
      to: .spec.admissionChecksStrategy.admissionChecks
      value: "self.map(check, {'name': check})"
    - from: .spec.flavorFungibility.whenCanBorrow
      when: self == 'Borrow'
      value: "'MayStopSearch'"
    - from: .spec.flavorFungibility.whenCanPreempt
      when: self == 'Preempt'
      value: "'MayStopSearch'"
    - from: .status.fairSharing.admissionFairSharingStatus
      drop: true
    - from: .status.pendingWorkloadsStatus
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  rules:
    - from: .status.fairSharing.admissionFairSharingStatus
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  rules:
    - from: .status.flavorUsage
      to: .status.flavorsUsage
    - from: .status.flavors
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  rules:
    - from: .spec.retryDelayMinutes
      drop: true
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: multikueueclusters.kueue.x-k8s.io
spec:
  rules:
    - from: .spec.kubeConfig
      to: .spec.clusterSource.kubeConfig
---
apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  rules:
    # Two fields become one reference. With no source, the class is that of the pods.
    - from: .spec.priorityClassName
      to: .spec.priorityClassRef
      value: >-
        parent.?priorityClassSource.orValue('') == 'kueue.x-k8s.io/workloadpriorityclass'
        ? {'group': 'kueue.x-k8s.io', 'kind': 'WorkloadPriorityClass', 'name': string(self)}
        : {'group': 'scheduling.k8s.io', 'kind': 'PriorityClass', 'name': string(self)}
    - from: .spec.priorityClassSource
      drop: true
    - from: .status.accumulatedPastExexcutionTimeSeconds
      to: .status.accumulatedPastExecutionTimeSeconds
    # A list of domains becomes one slice, which has a list of values for each level. All
    # the values of a map literal need one type, and dyn() gives them that.
    - from: .status.admission.podSetAssignments[*].topologyAssignment.domains
      to: .status.admission.podSetAssignments[*].topologyAssignment.slices
      value: >-
        size(self) == 0 ? [] : [{
          'domainCount': dyn(size(self)),
          'podCounts': dyn({'individual': self.map(domain, domain.count)}),
          'valuesPerLevel': dyn(parent.levels.transformList(i, level,
            {'individual': {'roots': self.map(domain, domain.values[i])}}))
        }]
