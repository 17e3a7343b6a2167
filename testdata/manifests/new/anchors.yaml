apiVersion: example.com/v2
kind: Thing
metadata:
  name: two
  labels: &labels {app: two}
spec:
  selector: *labels
---
apiVersion: example.com/v2
kind: Thing
metadata: {name: three}
spec:
    timeoutSeconds: 60 # the anchor's value changes
    grace: 1m
    base: &base {size: 2}
    scaling:
      replicas: 2
