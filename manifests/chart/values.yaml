image: "hubspoke:0.1.0"
imagePullSecrets: []
replicas: 2
resources:
  requests: {cpu: 50m, memory: 32Mi}
  # Three times --max-in-flight, and 640Mi for the worst single object.
  limits: {memory: 1700Mi}
# More flags for `hubspoke serve`.
extraArgs: []
priorityClassName: ""
nodeSelector: {}
tolerations: []

certManager:
  # Take certificates from cert-manager, not from the webhook itself.
  enabled: false

alerts:
  # Alert rules for the Prometheus operator.
  enabled: false

# These decide both which webhooks are configured and which the server answers.
plugins:
  enable: []
  disable: []
  order: []

# For built-in kinds, beside the exemption of this namespace and kube-system.
extraNamespaceExpressions: []
