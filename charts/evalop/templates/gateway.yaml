# A StatefulSet for its Pod's fixed name: RBAC can then allow a port-forward to this Pod and to no other.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "evalop.metadata" (list . "evalop-gateway") | nindent 2 }}
spec:
  replicas: 1
  serviceName: evalop-gateway
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "evalop.selector" "gateway" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "evalop.selector" "gateway" | nindent 8 }}
      {{- with .Values.gateway.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: evalop-gateway
      terminationGracePeriodSeconds: 10
      {{- include "evalop.systemPod" . | nindent 6 }}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 8Mi}}
      containers:
        - name: gateway
          command: [python, -m, evalop.gateway]
          ports:
            - {name: api, containerPort: 8080}
            - {name: canary, containerPort: 8081}
            - {name: metrics, containerPort: 9090}
          resources: {{- toYaml .Values.gateway.resources | nindent 12 }}
          {{- include "evalop.serviceContainer" . | nindent 10 }}
          - {name: EVALOP_CREATE_BUCKET, value: {{ empty .Values.store.url | quote }}}
          {{- $hosts := list }}
          {{- range concat (list "gateway" "operator" "pods") (ternary (list "store") list (empty .Values.store.url)) }}
          {{- $hosts = append $hosts (printf "evalop-%s.%s.svc" . $.Release.Namespace) }}
          {{- end }}
          - {name: EVALOP_OWN_HOSTS, value: {{ toJson $hosts | quote }}}
          {{- $ownImages := dict }}
          {{- range list "evalop-sandbox-full" "evalop-sandbox-saber" "evalop-sandbox-workspace" }}
          {{- $_ := set $ownImages . (include "evalop.image" (list $ .)) }}
          {{- end }}
          - {name: EVALOP_OWN_IMAGES, value: {{ toJson $ownImages | quote }}}
          - {name: EVALOP_ALLOWED_HOSTS, value: {{ .Values.sandbox.allowedHosts | default list | toJson | quote }}}
          - {name: EVALOP_MODEL_PATIENCE, value: {{ .Values.gateway.modelPatience | quote }}}
          - {name: EVALOP_BUDGET_PATIENCE, value: {{ .Values.gateway.budgetPatience | quote }}}
---
apiVersion: v1
kind: Service
metadata: {{- include "evalop.metadata" (list . "evalop-gateway") | nindent 2 }}
spec:
  selector: {{- include "evalop.selector" "gateway" | nindent 4 }}
  ports:
    - {name: api, port: 8080}
    # Must stay open on this side. A sandbox's failure to reach it is the proof of its isolation.
    - {name: canary, port: 8081}
    - {name: metrics, port: 9090}
---
# Tells the gateway the addresses of evalop's own Pods, at which no endpoint or source may aim.
apiVersion: v1
kind: Service
metadata: {{- include "evalop.metadata" (list . "evalop-pods") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: evalop}
{{- if .Values.generateSecrets }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "evalop.metadata" (list . "evalop-signing-key") | nindent 2 }}
data:
  key: {{ include "evalop.keptSecret" (list . "evalop-signing-key" "key") }}
{{- end }}
