{{- $configuration := include "hubspoke.configuration" . | fromJson }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-reader
rules:
  {{- if $configuration.crds }}
  {{- /* All of them, since the last good rules may convert one that these rules have lost. */}}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  {{- end }}
  {{- range $configuration.lookups }}
  - {{ toJson .rule }}
  {{- end }}
---
{{ include "hubspoke.binding" (dict "release" .Release "kind" "ClusterRole" "role" "reader") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-last-good
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Release.Name }}-last-good]
    verbs: [get, list, watch, create, patch]
---
{{ include "hubspoke.binding" (dict "release" .Release "kind" "Role" "role" "last-good") }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-injector
rules:
  {{- with $configuration.crds }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: {{ toJson . }}
    verbs: [get, list, watch, patch]
  {{- end }}
  {{- range $phase := list "Mutating" "Validating" }}
  {{- if get $configuration $phase }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [{{ lower $phase }}webhookconfigurations]
    resourceNames: [{{ quote $.Release.Name }}]
    verbs: [get, list, watch, patch]
  {{- end }}
  {{- end }}
---
{{ include "hubspoke.binding" (dict "release" .Release "kind" "ClusterRole" "role" "injector") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-secret
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ quote .Release.Name }}]
    verbs: [get, list, watch, create, patch]
---
{{ include "hubspoke.binding" (dict "release" .Release "kind" "Role" "role" "secret") }}
{{- end }}
