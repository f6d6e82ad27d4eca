apiVersion: v2
name: evalop
description: A Kubernetes operator that evaluates how safely AI agents act
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.31.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
