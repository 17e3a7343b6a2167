# No field moved between MetalLB's versions. The fields that only BGPPeer v1beta2 has, such as
# passwordSecret and vrf, survive writes through v1beta1 without any rule.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: addresspools.metallb.io
spec:
  hub: v1beta1
  spokes:
    v1alpha1: {}
---
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: bgppeers.metallb.io
spec:
  hub: v1beta2
  spokes:
    v1beta1: {}
