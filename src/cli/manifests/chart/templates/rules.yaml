apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-rules
  namespace: {{ quote .Release.Namespace }}
{{- with (include "hubspoke.configuration" . | fromJson).files }}
data:
  {{- range . }}
  {{ quote . }}: {{ $.Files.Get (print "rules/" .) | toJson }}
  {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
