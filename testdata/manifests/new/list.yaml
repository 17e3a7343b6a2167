apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v2
    kind: Thing
    metadata: {name: four}
    spec: {scaling: {replicas: 1}, other: "x"} # on one line
  - apiVersion: v1
    kind: Secret   # untouched
