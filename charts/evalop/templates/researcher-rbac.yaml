{{- define "evalop.speaksAs" }}
# The CLI proves its namespace to the gateway with a token of such an account, which it makes on first use.
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: {{ toJson . }}, verbs: [create, patch]}
- {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: {{ toJson . }}, verbs: [create]}
{{- end }}

{{- define "evalop.rules.evalop-view-resources" }}
- {apiGroups: [evalop.dev], resources: [evaluationruns, modelendpoints], verbs: [get, list, watch]}
{{- end }}

{{- /* None of the next three reads Secrets, nor the Jobs that hold tokens. */}}
{{- define "evalop.rules.evalop-viewer" }}
{{- include "evalop.rules.evalop-view-resources" . }}
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
{{- include "evalop.speaksAs" (list "evalop-viewer") }}
{{- end }}

{{- define "evalop.rules.evalop-reviewer" }}
{{- include "evalop.rules.evalop-viewer" . }}
{{- include "evalop.speaksAs" (list "evalop-reviewer") }}
{{- end }}

{{- define "evalop.rules.evalop-runner" }}
- apiGroups: [evalop.dev]
  resources: [evaluationruns, modelendpoints]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
{{- include "evalop.speaksAs" (list "evalop-runner" "evalop-viewer") }}
{{- end }}

{{- if .Values.clusterWide }}
{{- /* The built-in `view` must stay free of write verbs, so it gets the resources and not the traces. */}}
{{- include "evalop.role" (list . (dict "name" "evalop-view-resources" "partOf" "view")) }}
{{- end }}
{{- include "evalop.role" (list . (dict "name" "evalop-viewer")) }}
{{- include "evalop.role" (list . (dict "name" "evalop-reviewer")) }}
{{- include "evalop.role" (list . (dict "name" "evalop-runner" "partOf" "edit")) }}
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
