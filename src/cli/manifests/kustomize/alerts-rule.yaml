apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: "__NAME__"
  namespace: "__NAMESPACE__"
spec:__GROUPS__
