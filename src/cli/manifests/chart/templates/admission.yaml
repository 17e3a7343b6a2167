{{- $configuration := include "hubspoke.configuration" . | fromJson }}
{{- $exempt := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list .Release.Namespace "kube-system") }}
{{- range $phase := list "Mutating" "Validating" }}
{{- with get $configuration $phase }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $phase }}WebhookConfiguration
metadata:
  name: {{ quote $.Release.Name }}
  {{- if $.Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $.Release.Name }}
  {{- end }}
webhooks:
  {{- range . }}
  - clientConfig:
      service: {namespace: {{ quote $.Release.Namespace }}, name: {{ quote $.Release.Name }}, path: {{ quote .path }}, port: 443}
    {{- if .needsExemptions }}
    namespaceSelector:
      matchExpressions: {{ prepend $.Values.extraNamespaceExpressions $exempt | toJson }}
    {{- end }}
    {{- toYaml .webhook | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
