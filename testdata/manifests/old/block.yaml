# The head of the file.
apiVersion: v1
kind:   ConfigMap   # another kind, which stays byte for byte
data: {a:   'b'}
---
---
kind: Thing
apiVersion: "example.com/v1"
metadata:
  name: 'one'
spec:
  zebra: 'no'   # first, though not in the alphabet
  # How many.
  size: 3 # three

  timeout: 90s
  # This wrapper goes.
  wrapper:
    script: |
      echo one # not a comment

        echo two
  ports:
  # The web.
  - name: web
    port: 80   # plain
    hash: '0e12'
  - {port: 443, name: tls}
  mode: 0644
  same: 0644
  debug: yes
  flag: on
# The foot.
