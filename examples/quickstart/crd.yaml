apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups, singular: backup}
  versions:
    - name: v1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                volume: {type: string, description: The volume to back up.}
                keep: {type: integer, description: How many backups to keep.}
                timeout: {type: string, example: 10m, description: "How long a backup may take, as a duration."}
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                volume: {type: string, description: The volume to back up.}
                retention:
                  type: object
                  properties:
                    count: {type: integer, description: How many backups to keep.}
                timeoutSeconds: {type: integer, description: "How long a backup may take, in seconds."}
                encrypted: {type: boolean, description: Whether backups are encrypted.}
