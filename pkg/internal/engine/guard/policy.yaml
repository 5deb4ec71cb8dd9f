apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crdfleet-guard
  labels:
    app.kubernetes.io/name: crdfleet
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: crdfleet.io/set, operator: Exists}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [UPDATE, DELETE]
  variables:
    - name: marks
      expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    # It goes by the CRD as it was, so no manifest can unlock what it overwrites.
    - name: protect
      expression: >-
        !has(oldObject.metadata.labels) || !('crdfleet.io/set' in oldObject.metadata.labels) ||
        variables.marks[?'crdfleet.io/unlock'].orValue('') == 'true'
        ? 'None' : variables.marks[?'crdfleet.io/protect'].orValue('Delete')
    # A delete has no field manager. crdfleet's names the very version that it
    # found to be without objects: sealed, or never established.
    - name: provenEmpty
      expression: >-
        has(request.options.preconditions) && has(request.options.preconditions.resourceVersion) &&
        (variables.marks[?'crdfleet.io/unfinished'].orValue('') == 'Sealed' ||
        oldObject.status.?conditions.orValue(null) == null ||
        !oldObject.status.conditions.exists(c, c.type == 'Established' && c.status == 'True'))
    - name: remedy
      expression: "'If you mean it, first run: kubectl annotate crd ' + oldObject.metadata.name + ' crdfleet.io/unlock=true'"
  validations:
    - expression: >-
        request.operation != 'DELETE' || variables.protect == 'None' ||
        has(oldObject.metadata.deletionTimestamp) || variables.provenEmpty
      messageExpression: "'crdfleet guards this CRD, because deleting it deletes all its objects. ' + variables.remedy"
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || variables.protect != 'All' ||
        request.options.?fieldManager.orValue('') == 'crdfleet' ||
        object.spec.versions == oldObject.spec.versions && object.spec.names == oldObject.spec.names
      messageExpression: "'crdfleet guards the versions and names of this CRD, so change them in the source of its set. ' + variables.remedy"
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || !has(object.metadata.annotations) ||
        !('crdfleet.io/guard-probe' in object.metadata.annotations)
      message: the guard is in effect, which is all that the annotation crdfleet.io/guard-probe is there to show
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crdfleet-guard
  labels:
    app.kubernetes.io/name: crdfleet
spec:
  policyName: crdfleet-guard
  validationActions: [Deny]
