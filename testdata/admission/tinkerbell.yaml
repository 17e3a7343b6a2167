# Each case has `denied`, the fields of its causes, or `patch`, or neither if it passes untouched.
cases:
  - &machine
    name: weights from 1 to 100
    path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-tinkerbellmachine
    type: [infrastructure.cluster.x-k8s.io/v1beta1, TinkerbellMachine]
    object: {spec: {hardwareAffinity: {preferred: [{weight: 1}, {weight: 100}]}}}
  - <<: *machine
    name: empty fields can be set
    old: {spec: {hardwareName: ""}}
    object: {spec: {hardwareName: a, providerID: b}}
  - <<: *machine
    name: every violation comes back
    old: {spec: {hardwareName: a, providerID: b}}
    object: {spec: {hardwareName: c, hardwareAffinity: {preferred: [{weight: 0}, {weight: 5}, {weight: 101}]}}}
    denied:
      - spec.hardwareAffinity.preferred[0].weight
      - spec.hardwareAffinity.preferred[2].weight
      - spec.hardwareName
      - spec.providerID
