# For a kustomization that lists the CRDs and the base under `resources`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: conversion.yaml
    target: {kind: CustomResourceDefinition, name: "addresspools.metallb.io"}
  - path: conversion.yaml
    target: {kind: CustomResourceDefinition, name: "bgppeers.metallb.io"}
