varReference:
  - {kind: Certificate, path: spec/dnsNames}
  - {kind: Certificate, path: spec/secretName}
  - {kind: Certificate, path: spec/issuerRef/name}
  - {kind: Issuer, path: spec/ca/secretName}
  - {kind: Deployment, path: spec/template/spec/volumes/secret/secretName}
