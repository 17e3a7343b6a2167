apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v1
    kind: Thing
    metadata: {name: four}
    spec: {size: 1, other: "x"} # on one line
  - apiVersion: v1
    kind: Secret   # untouched
