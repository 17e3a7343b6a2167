apiVersion: example.com/v1
kind: Thing
metadata:
  name: two
  labels: &labels {app: two}
spec:
  selector: *labels
---
apiVersion: example.com/v1
kind: Thing
metadata: {name: three}
spec:
    timeout: &wait 1m # the anchor's value changes
    grace: *wait
    base: &base {size: 2}
    <<: *base
