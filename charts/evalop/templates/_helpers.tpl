{{/* Names are fixed, not taken from the release: a namespace has one installation, and the CLI finds it by them. */}}

{{- define "evalop.selector" -}}
app.kubernetes.io/name: evalop
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "evalop.labels" -}}
app.kubernetes.io/name: evalop
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "evalop.metadata" -}}
{{- $ := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $.Release.Namespace }}
labels: {{- include "evalop.labels" $ | nindent 2 }}
{{- end }}

{{- define "evalop.image" -}}
{{- $ := index . 0 -}}
{{ $.Values.images.registry }}/{{ index . 1 }}:{{ $.Values.images.tag | default $.Chart.AppVersion }}
{{- end }}

{{/* As JSON, the namespaces that are served. Empty means all. */}}
{{- define "evalop.namespaces" -}}
{{- ternary list (append (keys .Values.tenants) .Release.Namespace | uniq | sortAlpha) .Values.clusterWide | toJson }}
{{- end }}

{{/* "true" on OpenShift, and otherwise empty. */}}
{{- define "evalop.openShift" -}}
{{- if ternary .Values.openShift (.Capabilities.APIVersions.Has "security.openshift.io/v1") (kindIs "bool" .Values.openShift) }}true{{ end }}
{{- end }}

{{- define "evalop.testNamespace" -}}
{{- $fallback := ternary "default" .Release.Namespace .Values.clusterWide }}
{{- .Values.test.namespace | default (keys .Values.tenants | sortAlpha | first) | default $fallback }}
{{- end }}

{{/* As JSON, the variables by which a program finds the proxy and trusts private authorities. */}}
{{- define "evalop.networkEnvironment" -}}
{{- $variables := dict }}
{{- with .Values.network.proxy }}
{{- /* The last two are where AWS hands out credentials. */}}
{{- $direct := list "$(KUBERNETES_SERVICE_HOST)" "localhost" "127.0.0.1" ".svc" ".cluster.local" "169.254.169.254" "169.254.170.23" }}
{{- $variables = dict "http_proxy" . "https_proxy" . "no_proxy" (concat $direct $.Values.network.noProxy | join ",") }}
{{- end }}
{{- with .Values.network.authorities }}{{ $_ := set $variables "EVALOP_AUTHORITIES" . }}{{ end }}
{{- toJson $variables }}
{{- end }}

{{/* The fields of a Pod's spec that one block of values sets, and the pull secrets. */}}
{{- define "evalop.placement" -}}
{{- $fields := dict }}
{{- range $name, $value := pick (index . 1) "nodeSelector" "tolerations" "priorityClassName" "runtimeClassName" }}
{{- if $value }}{{ $_ := set $fields $name $value }}{{ end }}
{{- end }}
{{- range (index . 0).Values.images.pullSecrets }}
{{- $_ := set $fields "imagePullSecrets" (append (get $fields "imagePullSecrets" | default list) (dict "name" .)) }}
{{- end }}
{{- toJson $fields }}
{{- end }}

{{/* What the Pods of the operator, the gateway and the store share. */}}
{{- define "evalop.systemPod" -}}
{{- with include "evalop.placement" (list . .Values.system) | fromJson }}
{{- toYaml . }}
{{ end -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- if not (include "evalop.openShift" .) }}
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  {{- end }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "evalop.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "evalop.container" -}}
image: {{ include "evalop.image" (list . "evalop") | quote }}
imagePullPolicy: {{ .Values.images.pullPolicy }}
{{ include "evalop.containerSecurity" . }}
{{- end }}

{{- define "evalop.storeCredentials" -}}
{{- $secret := ternary .Values.store.credentialsSecret "evalop-store" (ne .Values.store.url "") }}
{{- range $key := ternary (list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY") list (ne $secret "") }}
- name: {{ $key }}
  valueFrom: {secretKeyRef: {name: {{ $secret | quote }}, key: {{ $key }}}}
{{- end }}
{{- end }}

{{/* What the operator's and the gateway's containers share. It ends inside `env`, so more can follow. */}}
{{- define "evalop.serviceContainer" -}}
{{ include "evalop.container" . }}
startupProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 3
  failureThreshold: 600
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 10
  failureThreshold: 6
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 10
  failureThreshold: 6
volumeMounts:
- {name: scratch, mountPath: /tmp}
env:
{{- $sandboxImages := dict }}
{{- range list "saber" "workspace" }}
{{- $_ := set $sandboxImages . (include "evalop.image" (list $ (print "evalop-sandbox-" .))) }}
{{- end }}
{{- $_ := set $sandboxImages "authorization" $sandboxImages.workspace }}
{{- $benchmarkImages := dict "skills" (include "evalop.image" (list . "evalop-skills")) }}
{{- $sandboxSettings := include "evalop.placement" (list . .Values.sandbox) | fromJson }}
{{- if .Values.sandbox.userNamespaces }}{{ $_ := set $sandboxSettings "hostUsers" false }}{{ end }}
{{- if include "evalop.openShift" . }}{{ $_ := set $sandboxSettings "serviceAccountName" "evalop-sandbox" }}{{ end }}
- {name: EVALOP_NAMESPACES, value: {{ include "evalop.namespaces" . | quote }}}
- {name: EVALOP_BENCHMARK_IMAGES, value: {{ mergeOverwrite $benchmarkImages .Values.images.benchmarks | toJson | quote }}}
- {name: EVALOP_SANDBOX_IMAGES, value: {{ mergeOverwrite $sandboxImages .Values.sandbox.images | toJson | quote }}}
- {name: EVALOP_JOB_SETTINGS, value: {{ include "evalop.placement" (list . .Values.jobs) | quote }}}
- {name: EVALOP_SANDBOX_SETTINGS, value: {{ toJson $sandboxSettings | quote }}}
{{- range $name, $value := include "evalop.networkEnvironment" . | fromJson }}
- {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
- name: EVALOP_SIGNING_KEY
  valueFrom: {secretKeyRef: {name: evalop-signing-key, key: key}}
- {name: AWS_DEFAULT_REGION, value: {{ .Values.store.region | quote }}}
{{- if .Values.store.url }}
- {name: EVALOP_STORE_URL, value: {{ .Values.store.url | quote }}}
- {name: EVALOP_STORE_ENDPOINT, value: {{ .Values.store.endpoint | quote }}}
- {name: EVALOP_STORE_ADDRESSING_STYLE, value: {{ .Values.store.addressingStyle }}}
{{- else }}
{{- if or .Values.store.endpoint .Values.store.credentialsSecret }}
{{- fail "store.endpoint and store.credentialsSecret need store.url, such as s3://my-bucket" }}
{{- end }}
- {name: EVALOP_STORE_URL, value: "s3://evalop"}
- {name: EVALOP_STORE_ENDPOINT, value: "http://evalop-store.{{ .Release.Namespace }}.svc:8333"}
{{- end }}
{{- include "evalop.storeCredentials" . }}
{{- end }}

{{/* A random value for a Secret's key, which an upgrade keeps. */}}
{{- define "evalop.keptSecret" -}}
{{- $existing := lookup "v1" "Secret" (index . 0).Release.Namespace (index . 1) }}
{{- dig "data" (index . 2) (randAlphaNum 40 | b64enc) $existing | quote }}
{{- end }}

{{/* A role, bound to `account` if one is given: once for the cluster, or once in each served namespace. */}}
{{- define "evalop.role" -}}
{{- $ := index . 0 }}
{{- $role := index . 1 }}
{{- $kind := ternary "ClusterRole" "Role" $.Values.clusterWide }}
{{- range $namespace := include "evalop.namespaces" $ | fromJsonArray | default (list "") }}
{{- $metadata := dict "name" $role.name "labels" (include "evalop.labels" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
{{- if and $role.partOf $.Values.clusterWide }}
{{- $_ := set $metadata.labels (print "rbac.authorization.k8s.io/aggregate-to-" $role.partOf) "true" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include (print "evalop.rules." $role.name) $ | trim | nindent 2 }}
{{- if $role.account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $role.account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
