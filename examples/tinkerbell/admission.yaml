# What Tinkerbell's Cluster API provider checks on a TinkerbellMachine.
apiVersion: hubspoke.dev/v1
kind: Admission
metadata:
  name: tinkerbell-machine
spec:
  resource: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: TinkerbellMachine}
  validatingWebhook:
    name: validation.tinkerbellmachine.infrastructure.cluster.x-k8s.io
  validations:
    - at: spec.hardwareAffinity.preferred[]
      expression: self.?weight.orValue(0) >= 1 && self.weight <= 100
      fieldPath: weight
      message: must be from 1 to 100
    - setOnce: spec.hardwareName
    - setOnce: spec.providerID
