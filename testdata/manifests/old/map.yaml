apiVersion: example.com/v1
kind: Thing
spec:
  env:
    # about TZ
    - name: TZ
      value: UTC
    # about DEBUG
    - name: DEBUG
      value: x
