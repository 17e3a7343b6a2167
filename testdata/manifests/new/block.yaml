# The head of the file.
apiVersion: v1
kind:   ConfigMap   # another kind, which stays byte for byte
data: {a:   'b'}
---
---
kind: Thing
apiVersion: "example.com/v2"
metadata:
  name: 'one'
spec:
  zebra: 'no'   # first, though not in the alphabet
  scaling:
    # How many.
    replicas: 3 # three

  timeoutSeconds: 90
  # This wrapper goes.
  script: |
    echo one # not a comment

      echo two
  listeners:
  # The web.
  - name: web
    number: 80   # plain
    hash: '0e12'
  - {number: 443, name: tls}
  permissions: 421
  same: 0644
  debug: "y"
  flag: on
# The foot.
