{{- $sandboxImages := dict }}
{{- range list "saber" "workspace" }}
{{- $_ := set $sandboxImages . (include "evalop.image" (list $ (print "evalop-sandbox-" .))) }}
{{- end }}
{{- $_ := set $sandboxImages "authorization" $sandboxImages.workspace }}
{{- $benchmarkImages := dict "skills" (include "evalop.image" (list . "evalop-skills")) }}
{{- $sandboxSettings := include "evalop.placement" (list . .Values.sandbox) | fromJson }}
{{- if .Values.sandbox.userNamespaces }}{{ $_ := set $sandboxSettings "hostUsers" false }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "evalop.metadata" (list . "evalop-operator") | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "evalop.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "evalop.selector" "operator" | nindent 8 }}
    spec:
      serviceAccountName: evalop-operator
      {{- include "evalop.systemPod" . | nindent 6 }}
      containers:
        - name: operator
          command: [python, -m, evalop.control]
          ports:
            - {name: metrics, containerPort: 9090}
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          {{- include "evalop.serviceContainer" . | nindent 10 }}
          - {name: EVALOP_NAMESPACE, value: {{ .Release.Namespace | quote }}}
          - {name: EVALOP_GATEWAY_HOST, value: "evalop-gateway.{{ .Release.Namespace }}.svc"}
          - {name: EVALOP_IMAGE, value: {{ include "evalop.image" (list . "evalop") | quote }}}
          - {name: EVALOP_IMAGE_PULL_POLICY, value: {{ .Values.images.pullPolicy }}}
          - {name: EVALOP_NETWORK_LOCK, value: {{ .Values.sandbox.networkLock | quote }}}
          - {name: EVALOP_UNISOLATED_NAMESPACES, value: {{ toJson .Values.sandbox.unisolatedNamespaces | quote }}}
          - {name: EVALOP_ALLOWED_EGRESS, value: {{ toJson .Values.sandbox.allowedEgress | quote }}}
          - {name: EVALOP_ALLOWED_SOURCES, value: {{ toJson .Values.sources.allowed | quote }}}
          - {name: EVALOP_FETCH_ENVIRONMENT, value: {{ toJson .Values.sources.env | quote }}}
          - {name: EVALOP_JOB_SETTINGS, value: {{ include "evalop.placement" (list . .Values.jobs) | quote }}}
          - {name: EVALOP_SANDBOX_SETTINGS, value: {{ toJson $sandboxSettings | quote }}}
          - {name: EVALOP_QUEUE, value: {{ .Values.jobs.queue | quote }}}
          - {name: EVALOP_MAX_PARALLELISM, value: {{ .Values.limits.parallelism | quote }}}
          - {name: EVALOP_SANDBOX_CAPS, value: {{ toJson .Values.limits.sandbox | quote }}}
          - name: EVALOP_BENCHMARK_IMAGES
            value: {{ mergeOverwrite $benchmarkImages .Values.images.benchmarks | toJson | quote }}
          - name: EVALOP_SANDBOX_IMAGES
            value: {{ mergeOverwrite $sandboxImages .Values.sandbox.images | toJson | quote }}
---
apiVersion: v1
kind: Service
metadata: {{- include "evalop.metadata" (list . "evalop-operator") | nindent 2 }}
spec:
  selector: {{- include "evalop.selector" "operator" | nindent 4 }}
  ports:
    - {name: metrics, port: 9090}
