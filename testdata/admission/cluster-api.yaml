cases:
  - &machine
    name: a Machine's defaults
    path: /mutate-cluster-x-k8s-io-v1beta1-machine
    type: [cluster.x-k8s.io/v1beta1, Machine]
    object: {spec: {clusterName: c, version: 1.30.0, infrastructureRef: {name: i}, bootstrap: {configRef: {name: b}}}}
    patch:
      /metadata/labels: {cluster.x-k8s.io/cluster-name: c}
      /spec/bootstrap/configRef/namespace: default
      /spec/infrastructureRef/namespace: default
      /spec/nodeDeletionTimeout: 10s
      /spec/version: v1.30.0
  - <<: *machine
    name: a complete Machine is left alone
    object: &complete
      metadata: {labels: {cluster.x-k8s.io/cluster-name: c}}
      spec:
        clusterName: c
        version: v1.30.0-rc.1
        nodeDeletionTimeout: 1m
        infrastructureRef: {namespace: default}
        bootstrap: {dataSecretName: s}
    patch: null
  - &check
    name: and is valid
    path: /validate-cluster-x-k8s-io-v1beta1-machine
    type: [cluster.x-k8s.io/v1beta1, Machine]
    old: *complete
    object: *complete
  - <<: *check
    name: a MachinePool's Machine needs no bootstrap
    object: {metadata: {ownerReferences: [{kind: MachinePool}]}, spec: {clusterName: c}}
  - <<: *check
    name: any other does
    object: {spec: {clusterName: c, bootstrap: {}}}
    denied: [spec.bootstrap.data]
  - <<: *check
    name: references, version and cluster
    object: {spec: {clusterName: d, version: v1.30, infrastructureRef: {namespace: x}, bootstrap: {configRef: {namespace: x}}}}
    denied: [spec.infrastructureRef.namespace, spec.bootstrap.configRef.namespace, spec.version, spec.clusterName]
  - name: a MachineHealthCheck's defaults
    path: /mutate-cluster-x-k8s-io-v1beta1-machinehealthcheck
    type: &health [cluster.x-k8s.io/v1beta1, MachineHealthCheck]
    object: {metadata: {labels: {a: b}}, spec: {clusterName: c, remediationTemplate: {name: r}}}
    patch:
      /metadata/labels/cluster.x-k8s.io~1cluster-name: c
      /spec/maxUnhealthy: 100%
      /spec/nodeStartupTimeout: 10m0s
      /spec/remediationTemplate/namespace: default
  - name: a complete MachineHealthCheck is left alone
    path: /mutate-cluster-x-k8s-io-v1beta1-machinehealthcheck
    type: *health
    object: &healthy
      metadata: {labels: {cluster.x-k8s.io/cluster-name: c}}
      spec:
        clusterName: c
        selector: {matchLabels: {cluster.x-k8s.io/cluster-name: c}}
        nodeStartupTimeout: 0s
        maxUnhealthy: 2
        remediationTemplate: {namespace: default}
        unhealthyConditions: [{type: Ready}]
  - &healthCheck
    name: and is valid too
    path: /validate-cluster-x-k8s-io-v1beta1-machinehealthcheck
    type: *health
    old: *healthy
    object: *healthy
  - <<: *healthCheck
    name: nothing selected, nothing checked
    object: {spec: {clusterName: c, selector: {}, maxUnhealthy: 40%, nodeStartupTimeout: 30s}}
    denied: [spec.selector, spec.unhealthyConditions]
  - <<: *healthCheck
    name: bad values
    object:
      spec:
        clusterName: d
        selector: {matchLabels: {cluster.x-k8s.io/cluster-name: c}}
        nodeStartupTimeout: 29s
        maxUnhealthy: many
        remediationTemplate: {namespace: x}
        unhealthyConditions: [{type: Ready}]
    denied:
      - spec.selector.matchLabels[cluster.x-k8s.io/cluster-name]
      - spec.clusterName
      - spec.nodeStartupTimeout
      - spec.maxUnhealthy
      - spec.remediationTemplate.namespace
