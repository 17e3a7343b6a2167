{{- if .Values.certManager.enabled }}
# A long-lived CA issues the certificate, so that a renewal changes no caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: "{{ .Release.Name }}-self", namespace: "{{ .Release.Namespace }}"}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "{{ .Release.Name }}-ca", namespace: "{{ .Release.Namespace }}"}
spec:
  isCA: true
  commonName: hubspoke-ca
  duration: 87600h0m0s
  secretName: {{ .Release.Name }}-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: {{ .Release.Name }}-self
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}
spec:
  ca:
    secretName: {{ .Release.Name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}
spec:
  dnsNames:
    - {{ .Release.Name }}.{{ .Release.Namespace }}.svc
  secretName: {{ .Release.Name }}-tls
  privateKey: {algorithm: ECDSA}
  issuerRef:
    name: {{ .Release.Name }}
{{- end }}
