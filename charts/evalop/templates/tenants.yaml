{{- range $namespace, $tenant := .Values.tenants }}
{{- range $role := list "runner" "reviewer" "viewer" }}
{{- with get $tenant (print $role "s") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evalop-{{ $role }}s
  namespace: {{ quote $namespace }}
  labels: {{- include "evalop.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ ternary "ClusterRole" "Role" $.Values.clusterWide }}, name: evalop-{{ $role }}}
subjects:
  {{- range . }}
  {{- if hasPrefix "serviceaccount:" . }}
  - {kind: ServiceAccount, name: {{ trimPrefix "serviceaccount:" . | quote }}, namespace: {{ quote $namespace }}}
  {{- else }}
  - apiGroup: rbac.authorization.k8s.io
    kind: {{ ternary "Group" "User" (hasPrefix "group:" .) }}
    name: {{ trimPrefix "group:" . | quote }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- range $name := $.Values.images.pullSecrets }}
{{- $original := lookup "v1" "Secret" $.Release.Namespace $name }}
{{- $present := lookup "v1" "Secret" $namespace $name }}
{{- /* A Secret of that name that the tenant made is left alone. */}}
{{- $isOurs := or (not $present) (eq (dig "metadata" "labels" "app.kubernetes.io/name" "" $present) "evalop") }}
{{- if and $original $isOurs (ne $namespace $.Release.Namespace) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "evalop.labels" $ | nindent 4 }}
type: {{ $original.type }}
data: {{- toYaml $original.data | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
