{{/* Names are fixed, not taken from the release: a cluster has one installation, and the CLI finds it by them. */}}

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
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "evalop.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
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
image: {{ include "evalop.image" (list . "evalop") | quote }}
imagePullPolicy: {{ .Values.images.pullPolicy }}
{{ include "evalop.containerSecurity" . }}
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
env:
- name: EVALOP_SIGNING_KEY
  valueFrom: {secretKeyRef: {name: evalop-signing-key, key: key}}
- {name: AWS_DEFAULT_REGION, value: {{ .Values.store.region | quote }}}
{{- if .Values.store.url }}
- {name: EVALOP_STORE_URL, value: {{ .Values.store.url | quote }}}
- {name: EVALOP_STORE_ENDPOINT, value: {{ .Values.store.endpoint | quote }}}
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
