apiVersion: example.com/v2
kind: Thing
spec:
  env:
    # about TZ
    TZ: UTC
    # about DEBUG
    DEBUG: x
