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
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 8Mi}}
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
          - {name: EVALOP_FETCH_ENVIRONMENT, value: {{ include "evalop.networkEnvironment" . | quote }}}
          - {name: EVALOP_QUEUE, value: {{ .Values.jobs.queue | quote }}}
          - {name: EVALOP_POD_ANNOTATIONS, value: {{ .Values.jobs.podAnnotations | default dict | toJson | quote }}}
          - {name: EVALOP_OPEN_SHIFT, value: {{ include "evalop.openShift" . | default "false" | quote }}}
          - {name: EVALOP_MAX_PARALLELISM, value: {{ .Values.limits.parallelism | quote }}}
          - {name: EVALOP_SANDBOX_CAPS, value: {{ toJson .Values.limits.sandbox | quote }}}
---
apiVersion: v1
kind: Service
metadata: {{- include "evalop.metadata" (list . "evalop-operator") | nindent 2 }}
spec:
  selector: {{- include "evalop.selector" "operator" | nindent 4 }}
  ports:
    - {name: metrics, port: 9090}
