{{- with (include "hubspoke.configuration" . | fromJson).guard }}
# It has no rules. The server adds them once every replica can answer.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: 0-{{ $.Release.Name }}-guard
  {{- if $.Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $.Release.Name }}
  {{- end }}
webhooks:
  - clientConfig:
      service: {namespace: {{ quote $.Release.Namespace }}, name: {{ quote $.Release.Name }}, path: {{ quote .path }}, port: 443}
    {{- toYaml .webhook | nindent 4 }}
{{- if semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $.Release.Name }}-ownership
spec:
  {{- toYaml .policy | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $.Release.Name }}-ownership
spec:
  policyName: {{ $.Release.Name }}-ownership
  validationActions: [Deny]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-guard
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [0-{{ $.Release.Name }}-guard]
    verbs: [get, list, watch, patch]
---
{{ include "hubspoke.binding" (dict "release" $.Release "kind" "ClusterRole" "role" "guard") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-endpoints
  namespace: {{ quote $.Release.Namespace }}
rules:
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
{{ include "hubspoke.binding" (dict "release" $.Release "kind" "Role" "role" "endpoints") }}
{{- end }}
