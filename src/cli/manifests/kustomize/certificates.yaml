# A long-lived CA issues the certificate, so that a renewal changes no caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: "__NAME__-self", namespace: "__NAMESPACE__"}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "__NAME__-ca", namespace: "__NAMESPACE__"}
spec:
  isCA: true
  commonName: hubspoke-ca
  duration: 87600h0m0s
  secretName: $(HUBSPOKE_SERVICE)-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: $(HUBSPOKE_SERVICE)-self
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: "__NAME__", namespace: "__NAMESPACE__"}
spec:
  ca:
    secretName: $(HUBSPOKE_SERVICE)-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "__NAME__", namespace: "__NAMESPACE__"}
spec:
  dnsNames:
    - $(HUBSPOKE_SERVICE).$(HUBSPOKE_NAMESPACE).svc
  secretName: $(HUBSPOKE_SERVICE)-tls
  privateKey: {algorithm: ECDSA}
  issuerRef:
    name: $(HUBSPOKE_SERVICE)
