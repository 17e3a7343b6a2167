# Format 1 of the annotations, with every form that it has. Every release must turn `stored` into
# `object`. Never edit a case; add one.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata: {name: things.example.com}
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {spoke: spec.timeout, hub: spec.seconds, as: durationSeconds}
        - {spoke: spec.ref.kind, value: Node}
        - {at: spec.pools, as: {listMap: name}}
        - {spoke: "spec.sources[].git", hub: "spec.repositories[]"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  names: {kind: Thing, plural: things}
  versions:
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                timeout: &text {type: string}
                own: {x-kubernetes-preserve-unknown-fields: true}
                ref: {type: object, properties: {name: *text, kind: *text}}
                tags: {type: array, items: *text, x-kubernetes-list-type: set}
                pools: &keyed
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, properties: {name: *text, own: *text}}
                ports: *keyed
                steps: {type: array, items: {type: object, properties: {run: *text, own: *text}}}
                sources: {type: array, items: {type: object, properties: {git: *text, oci: *text}}}
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                seconds: {type: integer}
                ref: {type: object, properties: {name: *text}}
                pools: {type: object, additionalProperties: {type: object}}
                steps: {type: array, items: {type: object, properties: {run: *text}}}
                repositories: {type: array, items: *text}
---
cases:
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"timeout": "90s", "own": {"a": 1.5, "example.com/b": [null]}}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"seconds": 90}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.own.a: '{"v":1,"value":1.5,"noPlace":true}'
          v1.thing.hubspoke.dev/spec.own.example-com-b_08fb81bf4d38: '{"v":1,"path":["spec","own","example.com/b"],"value":[null],"noPlace":true}'
          v1.thing.hubspoke.dev/spec.timeout: '{"v":1,"value":"90s"}'
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"ref": {"name": "n"}}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"ref": {"name": "n"}}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.ref.kind: '{"v":1,"absent":true,"parents":2}'
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"tags": ["b", "a"], "ports": [{"name": "p", "own": "x"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.ports.p.own_378684642461: '{"v":1,"path":["spec","ports",{"name":"p"},"own"],"value":"x","noPlace":true}'
          v1.thing.hubspoke.dev/spec.ports.p_123c0d6d567b: '{"v":1,"path":["spec","ports",{"name":"p"}],"at":0,"noPlace":true}'
          v1.thing.hubspoke.dev/spec.tags.a_cba8861a5de7: '{"v":1,"path":["spec","tags",["a"]],"at":1,"noPlace":true}'
          v1.thing.hubspoke.dev/spec.tags.b_4cbcb914e389: '{"v":1,"path":["spec","tags",["b"]],"at":0,"noPlace":true}'
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"pools": [{"name": "b", "own": "x"}, {"name": "a"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"pools": {"a": {}, "b": {}}}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.pools: '{"v":1,"order":[{"name":"b"},{"name":"a"}],"parents":2}'
          v1.thing.hubspoke.dev/spec.pools.b.own_6d34098569ad: '{"v":1,"path":["spec","pools",{"name":"b"},"own"],"value":"x","parents":3,"noPlace":true}'
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"steps": [{"run": "a"}, {"run": "b", "own": "x"}], "sources": [{"oci": "o"}, {"git": "g"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"repositories": ["g"], "steps": [{"run": "a"}, {"run": "b"}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.sources: '{"v":1,"at":0,"value":{"oci":"o"},"parents":2,"noPlace":true,"lists":[{"path":[],"items":"7905aec2591d"}]}'
          v1.thing.hubspoke.dev/spec.steps: '{"v":1,"parts":[{"path":[1,"own"],"value":"x","parents":3,"noPlace":true}],"lists":[{"path":[],"items":"f72947a0e845 fcd6e9aa59a4"}]}'
  # Written only when the annotations would not fit otherwise.
  - readOnly: true
    object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"own": "aaaaaaaaaaaaaaaaaaaaaaaa"}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.own: '{"v":1,"deflate":"q1YqU7Iy1FEqS8wpTVWyUkrEAZR0lPLyA3ISk4GKSopKU2sB"}'
