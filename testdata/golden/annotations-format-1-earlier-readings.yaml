# What release 0.1 stored under conversions that have been corrected since. Every release must turn
# `stored` into `object`. Never edit a case; add one.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata: {name: things.example.com}
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {at: spec.text, as: yaml}
        - {at: spec.args, as: {listMap: {key: name, value: value}}}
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
                note: &text {type: string}
                text: *text
                args: {type: array, items: {type: object, properties: {name: *text, value: *text}}}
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
                note: *text
                text: {x-kubernetes-preserve-unknown-fields: true}
                args: {type: object, additionalProperties: *text}
---
cases:
  # Words that were read as booleans, and an octal number.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"text": "country: NO # Norway\nlevel: off\nmode: 0644\n"}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"text": {"country": false, "level": false, "mode": 420}}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.text: '{"v":1,"value":"country: NO # Norway\nlevel: off\nmode: 0644\n"}'
  # A text that was refused for its comments.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"note": "n", "text": "a:\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  b: 1\n"}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"note": "n"}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.text: '{"v":1,"value":"a:\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  #\n  b: 1\n"}'
  # A list that was hidden whole for a repeated name.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"note": "n", "args": [{"name": "a", "value": "1"}, {"name": "a", "value": "2"}, {"name": "b", "value": "3"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"note": "n"}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.args: '{"v":1,"value":[{"name":"a","value":"1"},{"name":"a","value":"2"},{"name":"b","value":"3"}]}'
  # The same for an item without a name.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"note": "n", "args": [{"name": "a", "value": "1"}, {"value": "2"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"note": "n"}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.args: '{"v":1,"value":[{"name":"a","value":"1"},{"value":"2"}]}'
