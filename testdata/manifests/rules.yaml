apiVersion: hubspoke.dev/v1
kind: Conversion
metadata: {name: things.example.com}
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {spoke: spec.size, hub: spec.scaling.replicas}
        - {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}
        - {spoke: spec.wrapper.script, hub: spec.script}
        - {spoke: "spec.ports[].port", hub: "spec.listeners[].number"}
        - {spoke: spec.mode, hub: spec.permissions, as: {cel: {toHub: self + 1, toSpoke: self - 1}}}
        - {at: spec.env, as: {listMap: {key: name, value: value}}}
        - {at: spec.debug, as: {table: [{spoke: true, hub: "y"}, {spoke: false, hub: "n"}]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  names: {kind: Thing, plural: things}
  versions:
    - {name: v1, served: true, schema: &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2, served: true, storage: true, schema: *open}
