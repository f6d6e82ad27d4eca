{{- if not .Values.store.url }}
{{- $persistence := .Values.store.bundled.persistence }}
{{- if .Values.generateSecrets }}
apiVersion: v1
kind: Secret
metadata: {{- include "evalop.metadata" (list . "evalop-store") | nindent 2 }}
data:
  {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "INTERNAL_KEY" }}
  {{ . }}: {{ include "evalop.keptSecret" (list $ "evalop-store" .) }}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "evalop.metadata" (list . "evalop-store") | nindent 2 }}
spec:
  replicas: 1
  serviceName: evalop-store
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "evalop.selector" "store" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "evalop.selector" "store" | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "evalop.systemPod" . | nindent 6 }}
      containers:
        - name: seaweedfs
          image: {{ include "evalop.image" (list . "evalop-seaweedfs") | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args:
            - -logtostderr
            - server
            - -dir=/data
            # The master, volume and filer servers ask for no credentials, so only S3 listens beyond loopback.
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.iam=false
            - -s3.port.iceberg=0
            - -master.peers=none
            # Left to its default, the master and its clients spell its address differently, and reconnect for ever.
            - -master.port.grpc=19333
            - -master.volumeSizeLimitMB=256
            - -volume.max=0
            - -volume.preStopSeconds=0
          env:
            {{- include "evalop.storeCredentials" . | trim | nindent 12 }}
            # Guards the S3 server's own gRPC port.
            - name: WEED_JWT_FILER_SIGNING_KEY
              valueFrom: {secretKeyRef: {name: evalop-store, key: INTERNAL_KEY}}
            - {name: WEED_MASTER_VOLUME_GROWTH_COPY_1, value: "1"}
          ports:
            - {name: s3, containerPort: 8333}
          startupProbe:
            httpGet: {path: /healthz, port: s3}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: s3}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml .Values.store.bundled.resources | nindent 12 }}
          {{- include "evalop.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
  {{- if not $persistence.enabled }}
        - {name: data, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $persistence.size | quote }}}}
        {{- with $persistence.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "evalop.metadata" (list . "evalop-store") | nindent 2 }}
spec:
  selector: {{- include "evalop.selector" "store" | nindent 4 }}
  ports:
    - {name: s3, port: 8333}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "evalop.metadata" (list . "evalop-store") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "evalop.selector" "store" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: evalop}
      ports:
        - {protocol: TCP, port: 8333}
{{- end }}
