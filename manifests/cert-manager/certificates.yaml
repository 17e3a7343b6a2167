# A long-lived CA issues the certificate, so that a renewal changes no caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: "hubspoke-self", namespace: "hubspoke-system"}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "hubspoke-ca", namespace: "hubspoke-system"}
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
metadata: {name: "hubspoke", namespace: "hubspoke-system"}
spec:
  ca:
    secretName: $(HUBSPOKE_SERVICE)-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: "hubspoke", namespace: "hubspoke-system"}
spec:
  dnsNames:
    - $(HUBSPOKE_SERVICE).$(HUBSPOKE_NAMESPACE).svc
  secretName: $(HUBSPOKE_SERVICE)-tls
  privateKey: {algorithm: ECDSA}
  issuerRef:
    name: $(HUBSPOKE_SERVICE)
