# v1 is old and narrow, v2 is the hub, and v3 has a field of its own and allows more than v2.
apiVersion: hubspoke.dev/v1
kind: Conversion
metadata: {name: things.example.com}
spec:
  hub: v2
  spokes:
    v1:
      rules:
        - {spoke: spec.size, hub: spec.replicas}
    v3: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                image: {type: string}
                size: {type: integer}
                legacy: {type: string}
                tls: {type: object, properties: {enabled: {type: boolean}}}
                steps: {type: array, items: {type: object, properties: {name: {type: string}}}}
            status: {type: object, properties: {phase: {type: string}}}
    - name: v2
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                image: {type: string}
                replicas: {type: integer}
                zone:
                  type: string
                  maxLength: 12
                  x-kubernetes-validations:
                    - {rule: self != 'restricted', message: that zone is closed}
                    - {rule: '!isURL(self)', message: a zone is no URL}
                tls: &tls {type: object, properties: {enabled: {type: boolean}, minVersion: {type: string}}}
                steps: &steps
                  type: array
                  items: {type: object, properties: {name: {type: string}, user: {type: integer}}}
            status: &status {type: object, properties: {phase: {type: string}, ready: {type: boolean}}}
    - name: v3
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                image: {type: string}
                replicas: {type: integer}
                zone:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations: [{rule: self != 'restricted', message: that zone is closed}]
                tier: {type: string}
                tls: *tls
                steps: *steps
            status: *status
