{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: evalop
  namespace: {{ .Release.Namespace }}
  labels: {{- include "evalop.labels" . | fromYaml | merge (dict) $monitoring.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: evalop}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval | quote }}
      # A series' namespace is that of its run, and not the operator's.
      honorLabels: true
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: evalop
  namespace: {{ .Release.Namespace }}
  labels: {{- include "evalop.labels" . | fromYaml | merge (dict) $monitoring.alerts.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts/rules.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: evalop-dashboards
  namespace: {{ $monitoring.dashboards.namespace | default .Release.Namespace }}
  labels: {{- include "evalop.labels" . | fromYaml | merge (dict) $monitoring.dashboards.labels | toYaml | nindent 4 }}
data: {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
