# Takes certificates from cert-manager. List it after crds/, under `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
configurations:
  - names.yaml
# Only vars are filled in after every overlay has renamed the Service. Replacements would go stale.
vars:
  - name: HUBSPOKE_SERVICE
    objref: {apiVersion: v1, kind: Service, name: "__NAME__"}
  - name: HUBSPOKE_NAMESPACE
    objref: {apiVersion: v1, kind: Service, name: "__NAME__"}
    fieldref: {fieldPath: metadata.namespace}
patches:
  - target: {kind: Deployment, name: "__NAME__"}
    patch: |-
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --tls-cert=/etc/hubspoke/tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/2, value: --tls-key=/etc/hubspoke/tls/tls.key}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tls, mountPath: /etc/hubspoke/tls, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tls, secret: {secretName: $(HUBSPOKE_SERVICE)-tls}}
  - target: {group: rbac.authorization.k8s.io, name: "__NAME__-(injector|secret)"}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
  - target: {kind: "CustomResourceDefinition|.*WebhookConfiguration", name: "__TARGETS__"}
    patch: |-
      kind: Any
      metadata:
        name: any
        annotations:
          cert-manager.io/inject-ca-from: $(HUBSPOKE_NAMESPACE)/$(HUBSPOKE_SERVICE)
