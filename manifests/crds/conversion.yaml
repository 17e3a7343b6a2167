- op: add
  path: /spec/conversion
  value:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: hubspoke
          namespace: hubspoke-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
