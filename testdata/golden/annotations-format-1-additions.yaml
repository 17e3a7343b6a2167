# What was added to format 1 of the annotations after release 0.1, which ignores these fields. Every
# release must turn `stored` into `object`, and with the spec `written`, into `read`. Never edit a
# case; add one.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata: {name: things.example.com}
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {spoke: spec.timeout, hub: spec.seconds, as: durationSeconds}
        - {spoke: [spec.first, spec.second], hub: spec.ref, as: {reverse: copy}}
        - {at: spec.jobs, key: id}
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
                first: *text
                second: *text
                level: {type: integer, maximum: 9}
                note: *text
                steps: &hiding
                  type: array
                  items:
                    type: object
                    properties: {name: *text, id: *text, image: *text, cpu: *text, optional: {type: boolean}, own: *text}
                jobs: *hiding
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, properties: {name: *text, own: *text}}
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
                ref: *text
                note: *text
                steps: &shown
                  type: array
                  items:
                    type: object
                    properties: {name: *text, id: *text, image: *text, cpu: *text, optional: {type: boolean}}
                jobs: *shown
                ports: {type: array, items: {type: object, properties: {name: *text}}}
---
cases:
  # `for`: the value that a spelling or a copy stands in for.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"timeout": "90s", "first": "a", "second": "b"}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"ref": "a", "seconds": 90}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.second: '{"v":1,"value":"b","for":"e34d1fb7"}'
          v1.thing.hubspoke.dev/spec.timeout: '{"v":1,"value":"90s","for":"a35223a4"}'
    written: {"seconds": 90, "ref": "c"}
    read: {"timeout": "90s", "first": "c", "second": "c"}
  # `noPlace` on an unconvertible value, and `invalid` on one that breaks its schema.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"timeout": "Never", "level": 10, "note": "n"}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"note": "n"}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.level: '{"v":1,"value":10,"noPlace":true,"invalid":true}'
          v1.thing.hubspoke.dev/spec.timeout: '{"v":1,"value":"Never","noPlace":true}'
    written: {"seconds": 0, "note": "n"}
    read: {"timeout": "Never", "level": 10, "note": "n"}
  # `by` and `marks`: items that have names.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"steps": [{"name": "a", "image": "x", "own": "1"}, {"name": "b", "image": "x"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"steps": [{"image": "x", "name": "a"}, {"image": "x", "name": "b"}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.steps: '{"v":1,"parts":[{"path":[0,"own"],"value":"1","parents":3,"noPlace":true}],"lists":[{"path":[],"items":"5ae68f74281e 1f2306b2d527","by":["name"],"marks":{"name":"e34d1fb7 198e6073","image":"b8b96a3e b8b96a3e"}}]}'
    written: {"steps": [{"name": "b", "image": "y"}, {"name": "a", "image": "y"}]}
    read: {"steps": [{"name": "b", "image": "y"}, {"name": "a", "image": "y", "own": "1"}]}
  # `*`: the fields that have no column of their own.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"steps": [{"name": "a", "id": "i", "image": "x", "cpu": "1", "optional": true, "own": "1"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"steps": [{"cpu": "1", "id": "i", "image": "x", "name": "a", "optional": true}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.steps: '{"v":1,"parts":[{"path":[0,"own"],"value":"1","parents":3,"noPlace":true}],"lists":[{"path":[],"items":"79ae819dff15","by":["name"],"marks":{"name":"e34d1fb7","id":"cd0044ee","image":"b8b96a3e","*":"45490208"}}]}'
    written: {"steps": [{"name": "b", "id": "i", "image": "x", "cpu": "1", "optional": true}]}
    read: {"steps": [{"name": "b", "id": "i", "image": "x", "cpu": "1", "optional": true, "own": "1"}]}
  # Items without names. Zeros and spellings have no part in a mark.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"steps": [{"image": "x", "cpu": "0.5", "optional": false, "own": "1"}, {"image": "y", "optional": true}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"steps": [{"cpu": "0.5", "image": "x", "optional": false}, {"image": "y", "optional": true}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.steps: '{"v":1,"parts":[{"path":[0,"own"],"value":"1","parents":3,"noPlace":true}],"lists":[{"path":[],"items":"dd1baff4e9fa 4e3f6660be26","by":["image"],"marks":{"image":"b8b96a3e a1980acb","cpu":"8cfef702 -","optional":"- e3b98a4d"}}]}'
    written: {"steps": [{"image": "z", "cpu": "500m"}, {"image": "w", "optional": true}]}
    read: {"steps": [{"image": "z", "cpu": "500m", "own": "1"}, {"image": "w", "optional": true}]}
  # `key`: a stated key.
  - object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"jobs": [{"id": "a", "image": "x", "own": "1"}, {"id": "b", "own": "2"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"jobs": [{"id": "a", "image": "x"}, {"id": "b"}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.jobs: '{"v":1,"parts":[{"path":[0,"own"],"value":"1","parents":3,"noPlace":true},{"path":[1,"own"],"value":"2","parents":3,"noPlace":true}],"lists":[{"path":[],"items":"a7b52e73dd5a 83a97f347826","key":["id"],"marks":{"id":"e34d1fb7 198e6073","image":"b8b96a3e -"}}]}'
    written: {"jobs": [{"id": "c", "image": "x"}, {"id": "b", "image": "y"}]}
    read: {"jobs": [{"id": "c", "image": "x"}, {"id": "b", "image": "y", "own": "2"}]}
  # A list's leaves in one annotation. Written only when they would not fit otherwise.
  - readOnly: true
    object: {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": {"ports": [{"name": "a", "own": "1"}, {"name": "b", "own": "2"}]}}
    stored:
      apiVersion: example.com/v2
      kind: Thing
      spec: {"ports": [{"name": "a"}, {"name": "b"}]}
      metadata:
        annotations:
          v1.thing.hubspoke.dev/spec.ports: '{"v":1,"parts":[{"path":[{"name":"a"},"own"],"value":"1","parents":3,"noPlace":true},{"path":[{"name":"b"},"own"],"value":"2","parents":3,"noPlace":true}]}'
