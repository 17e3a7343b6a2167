# Cluster API v1beta1 and v1beta2, for its six core kinds.
apiVersion: hubspoke.dev/v1
kind: RuleLibrary
metadata:
  name: cluster-api
spec:
  sets:
    # v1beta2 names a referenced object's group without a version, and never its namespace.
    reference:
      params: {version: v1beta1}
      rules:
        - {spoke: apiVersion, hub: apiGroup, as: {apiGroup: $(version)}}
        - use: ownNamespace

    ownNamespace:
      rules:
        - {spoke: namespace, cel: "object.metadata.?namespace"}

    timeouts:
      rules:
        - {spoke: nodeDrainTimeout, hub: deletion.nodeDrainTimeoutSeconds, as: durationSeconds}
        - {spoke: nodeVolumeDetachTimeout, hub: deletion.nodeVolumeDetachTimeoutSeconds, as: durationSeconds}
        - {spoke: nodeDeletionTimeout, hub: deletion.nodeDeletionTimeoutSeconds, as: durationSeconds}

    machineSpec:
      rules:
        - use: timeouts
        - {at: infrastructureRef, use: reference}
        - {at: bootstrap.configRef, use: reference}

    machineTemplate:
      rules:
        - {at: template.spec, use: machineSpec}
        - {spoke: minReadySeconds, hub: template.spec.minReadySeconds}

    conditions:
      rules:
        - {spoke: conditions, hub: deprecated.v1beta1.conditions}
        - {spoke: v1beta2.conditions, hub: conditions}

    failure:
      rules:
        - {spoke: failureReason, hub: deprecated.v1beta1.failureReason}
        - {spoke: failureMessage, hub: deprecated.v1beta1.failureMessage}

    counters:
      rules:
        - {spoke: readyReplicas, hub: deprecated.v1beta1.readyReplicas}
        - {spoke: availableReplicas, hub: deprecated.v1beta1.availableReplicas}
        - {spoke: v1beta2.readyReplicas, hub: readyReplicas}
        - {spoke: v1beta2.availableReplicas, hub: availableReplicas}
        - {spoke: v1beta2.upToDateReplicas, hub: upToDateReplicas}

    readiness:
      rules:
        - {spoke: bootstrapReady, hub: initialization.bootstrapDataSecretCreated}
        - {spoke: infrastructureReady, hub: initialization.infrastructureProvisioned}

    healthCheck:
      rules:
        - {spoke: unhealthyConditions, hub: checks.unhealthyNodeConditions, use: conditionTimeouts}
        - {spoke: unhealthyMachineConditions, hub: checks.unhealthyMachineConditions, use: conditionTimeouts}
        - {spoke: nodeStartupTimeout, hub: checks.nodeStartupTimeoutSeconds, as: durationSeconds}
        - {spoke: maxUnhealthy, hub: remediation.triggerIf.unhealthyLessThanOrEqualTo}
        - {spoke: unhealthyRange, hub: remediation.triggerIf.unhealthyInRange}
        - {spoke: remediationTemplate, hub: remediation.templateRef, use: ownNamespace}

    conditionTimeouts:
      rules:
        - {spoke: "[].timeout", hub: "[].timeoutSeconds", as: durationSeconds}

    strategy:
      rules:
        - {spoke: strategy.type, hub: rollout.strategy.type}
        - {spoke: strategy.rollingUpdate.maxSurge, hub: rollout.strategy.rollingUpdate.maxSurge}
        - {spoke: strategy.rollingUpdate.maxUnavailable, hub: rollout.strategy.rollingUpdate.maxUnavailable}
        - {spoke: strategy.rollingUpdate.deletePolicy, hub: deletion.order}

    # The control plane and each machine deployment of a topology.
    topologyMachines:
      rules:
        - use: timeouts
        - spoke: machineHealthCheck
          hub: healthCheck
          use: healthCheck
          rules:
            - {spoke: enable, hub: enabled}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: machines.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - {at: spec, use: machineSpec}
        - at: status
          use: [conditions, failure, readiness]
          rules:
            - {spoke: nodeRef.apiVersion, value: v1}
            - {spoke: nodeRef.kind, value: Node}
            - at: phase
              as:
                cel:
                  toHub: self
                  toSpoke: "self == 'Updating' ? 'Running' : self"
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: machinesets.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - at: spec
          use: machineTemplate
          rules:
            - {spoke: deletePolicy, hub: deletion.order}
            - {spoke: machineNamingStrategy, hub: machineNaming}
        - at: status
          use: [conditions, failure, counters]
          rules:
            - {spoke: fullyLabeledReplicas, hub: deprecated.v1beta1.fullyLabeledReplicas}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: machinedeployments.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - at: spec
          use: [machineTemplate, strategy]
          rules:
            - {spoke: machineNamingStrategy, hub: machineNaming}
            - {spoke: strategy.remediation.maxInFlight, hub: remediation.maxInFlight}
            - {spoke: rolloutAfter, hub: rollout.after}
        - at: status
          use: [conditions, counters]
          rules:
            - {spoke: updatedReplicas, hub: deprecated.v1beta1.updatedReplicas}
            - {spoke: unavailableReplicas, hub: deprecated.v1beta1.unavailableReplicas}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: machinepools.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - {at: spec, use: machineTemplate}
        - at: status
          use: [conditions, failure, counters, readiness]
          rules:
            - {spoke: unavailableReplicas, hub: deprecated.v1beta1.unavailableReplicas}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: machinehealthchecks.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - {at: spec, use: healthCheck}
        - {at: status, use: conditions}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: clusters.cluster.x-k8s.io
spec:
  hub: v1beta2
  spokes:
    v1beta1:
      rules:
        - {at: spec.infrastructureRef, use: reference}
        - {at: spec.controlPlaneRef, use: reference}
        - at: spec.topology
          rules:
            - {spoke: class, hub: classRef.name}
            - {spoke: classNamespace, hub: classRef.namespace}
            - {at: controlPlane, use: topologyMachines}
            - {at: "workers.machinePools[]", use: timeouts}
            - at: workers.machineDeployments[]
              use: [topologyMachines, strategy]
              rules:
                - {spoke: strategy.remediation.maxInFlight, hub: healthCheck.remediation.maxInFlight}
        - at: status
          use: [conditions, failure]
          rules:
            - {spoke: infrastructureReady, hub: initialization.infrastructureProvisioned}
            - {spoke: controlPlaneReady, hub: initialization.controlPlaneInitialized}
            - {spoke: v1beta2.controlPlane, hub: controlPlane}
            - {spoke: v1beta2.workers, hub: workers}
            - {at: failureDomains, as: {reverse: {listMap: name}}}
