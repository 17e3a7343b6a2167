# Carries an overlay's name prefix or suffix to the places that kustomize does not know.
nameReference:
  - kind: Service
    version: v1
    fieldSpecs:
      - {kind: CustomResourceDefinition, path: spec/conversion/webhook/clientConfig/service/name}
      - {kind: Deployment, path: spec/template/spec/containers/env/value}
      - {kind: Role, path: rules/resourceNames}
      - {kind: ClusterRole, path: rules/resourceNames}
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {kind: Deployment, path: spec/template/spec/containers/env/value}
  - kind: MutatingWebhookConfiguration
    group: admissionregistration.k8s.io
    fieldSpecs:
      - {kind: Deployment, path: spec/template/spec/containers/env/value}
      - {kind: ClusterRole, path: rules/resourceNames}
  - kind: ValidatingAdmissionPolicy
    group: admissionregistration.k8s.io
    fieldSpecs:
      - {kind: ValidatingAdmissionPolicyBinding, path: spec/policyName}
