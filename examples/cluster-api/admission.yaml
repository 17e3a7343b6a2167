# What Cluster API v1.7 defaults and checks on a Machine and a MachineHealthCheck.
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: machine
spec:
  resource: {apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine}
  mutatingWebhook: {name: default.machine.cluster.x-k8s.io}
  validatingWebhook: {name: validation.machine.cluster.x-k8s.io}
  mutations:
    - set: metadata.labels["cluster.x-k8s.io/cluster-name"]
      cel: object.?spec.clusterName
    - set: spec.infrastructureRef.namespace
      when: &unset self in [null, '']
      cel: &namespace request.?namespace
    - {set: spec.bootstrap.configRef.namespace, when: *unset, cel: *namespace}
    - set: spec.version
      when: self != null && !self.startsWith('v')
      cel: "'v' + self"
    - {default: spec.nodeDeletionTimeout, value: 10s}
  validations:
    - when: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'MachinePool')"
      expression: object.?spec.bootstrap.configRef.hasValue() || object.?spec.bootstrap.dataSecretName.hasValue()
      fieldPath: spec.bootstrap.data
      reason: Required
      message: set spec.bootstrap.dataSecretName or spec.bootstrap.configRef
    - at: spec.infrastructureRef
      expression: &local self.?namespace == request.?namespace
      fieldPath: namespace
      message: &elsewhere must be the Machine's own namespace
    - {at: spec.bootstrap.configRef, expression: *local, fieldPath: namespace, message: *elsewhere}
    - at: spec.version
      expression: self.startsWith('v') && isSemver(self.substring(1))
      message: must be a semantic version
    - immutable: spec.clusterName
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: machine-health-check
spec:
  resource: {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck}
  mutatingWebhook: {name: default.machinehealthcheck.cluster.x-k8s.io}
  validatingWebhook: {name: validation.machinehealthcheck.cluster.x-k8s.io}
  mutations:
    - set: metadata.labels["cluster.x-k8s.io/cluster-name"]
      cel: object.?spec.clusterName
    - {default: spec.maxUnhealthy, value: 100%}
    - {default: spec.nodeStartupTimeout, value: 10m0s}
    - set: spec.remediationTemplate.namespace
      when: self in [null, '']
      cel: request.?namespace
  validations:
    - expression: >-
        object.?spec.selector.matchLabels.orValue({}).size() +
        object.?spec.selector.matchExpressions.orValue([]).size() > 0
      fieldPath: spec.selector
      reason: Required
      message: the selector must not be empty
    - at: spec.selector.matchLabels["cluster.x-k8s.io/cluster-name"]
      expression: self == object.spec.clusterName
      message: must be the same as spec.clusterName
    - immutable: spec.clusterName
    - at: spec.nodeStartupTimeout
      expression: isDuration(self) && (duration(self) == duration('0s') || duration(self) >= duration('30s'))
      message: must be 0, or at least 30s
    - at: spec.maxUnhealthy
      expression: type(self) == int || self.matches('^[0-9]+%$')
      message: must be an integer or a percentage
    - at: spec.remediationTemplate
      expression: self.?namespace == request.?namespace
      fieldPath: namespace
      message: must be the MachineHealthCheck's own namespace
    - expression: object.?spec.unhealthyConditions.orValue([]).size() > 0
      fieldPath: spec.unhealthyConditions
      reason: Forbidden
      message: must have at least one entry
