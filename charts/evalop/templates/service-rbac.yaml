{{- define "evalop.rules.evalop-operator" }}
# It patches a run for its finalizer, and deletes one whose time to live is up.
- {apiGroups: [evalop.dev], resources: [evaluationruns], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [evalop.dev], resources: [evaluationruns/status, modelendpoints/status], verbs: [patch]}
- {apiGroups: [evalop.dev], resources: [modelendpoints], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, create]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [evalop-jobs], verbs: [patch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
# In a Role this is the right to read its own namespace, for the Pod Security label.
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
{{- end }}

{{- define "evalop.rules.evalop-gateway" }}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [evalop.dev], resources: [modelendpoints, evaluationruns], verbs: [get]}
{{- if .Values.clusterWide }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [kubernetes], verbs: [get]}
{{- end }}
{{- end }}

{{- range list "evalop-operator" "evalop-gateway" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "evalop.metadata" (list $ .) | nindent 2 }}
  {{- with $.Values.store.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "evalop.role" (list $ (dict "name" . "account" .)) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "evalop.metadata" (list . "evalop-operator-lease") | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [evalop-operator], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "evalop.metadata" (list . "evalop-operator-lease") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evalop-operator-lease}
subjects:
  - {kind: ServiceAccount, name: evalop-operator, namespace: {{ quote .Release.Namespace }}}
