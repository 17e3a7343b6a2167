# Carries an overlay's name prefix or suffix to the places that kustomize does not know.
nameReference:
  - kind: Service
    version: v1
    fieldSpecs:
      - {kind: CustomResourceDefinition, path: spec/conversion/webhook/clientConfig/service/name}
      - {kind: Deployment, path: spec/template/spec/containers/env/value}
      - {kind: Role, path: rules/resourceNames}
      - {kind: ClusterRole, path: rules/resourceNames}
