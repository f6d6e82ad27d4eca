{{- define "evalop.speaksAs" }}
  # The CLI proves its namespace to the gateway with a token of such an account, which it makes on first use.
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: {{ toJson . }}, verbs: [create, patch]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: {{ toJson . }}, verbs: [create]}
{{- end }}
# The built-in `view` must stay free of write verbs, so it gets the resources and not the traces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalop-view-resources
  labels:
    {{- include "evalop.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [evalop.dev], resources: [evaluationruns, modelendpoints], verbs: [get, list, watch]}
---
# Bind this one or the next in a namespace with a RoleBinding. Neither reads Secrets, nor the Jobs that hold tokens.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalop-viewer
  labels: {{- include "evalop.labels" . | nindent 4 }}
rules:
  - {apiGroups: [evalop.dev], resources: [evaluationruns, modelendpoints], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
  {{- include "evalop.speaksAs" (list "evalop-viewer") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evalop-runner
  labels:
    {{- include "evalop.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [evalop.dev]
    resources: [evaluationruns, modelendpoints]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
  {{- include "evalop.speaksAs" (list "evalop-runner" "evalop-viewer") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "evalop.metadata" (list . "evalop-gateway-port-forward") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [evalop-gateway-0], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "evalop.metadata" (list . "evalop-gateway-port-forward") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalop-gateway-port-forward}
subjects: {{- toYaml .Values.gateway.portForwardSubjects | nindent 2 }}
