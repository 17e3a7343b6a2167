# The rules that do what the functions in examples/widget do.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata:
  name: widgets.example.com
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {spoke: spec.size, hub: spec.replicas}
        - {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}
        - {spoke: spec.speed, hub: spec.mode, as: {enum: {Slow: Economy, Fast: Turbo}}}
