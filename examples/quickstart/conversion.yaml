apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: backups.example.com
spec:
  hub: v2
  spokes:
    v1:
      # `volume` is copied. `encrypted`, which v1 lacks, is kept in an annotation.
      rules:
        - {spoke: spec.keep, hub: spec.retention.count}
        - {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}
