# Ends the runs and frees their finalizers while the operator is still there.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "evalop.metadata" (list . "evalop-uninstall") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 280
  template:
    spec:
      serviceAccountName: evalop-operator
      restartPolicy: Never
      {{- include "evalop.systemPod" . | nindent 6 }}
      containers:
        - name: uninstall
          command: [python, -m, evalop.control.kubernetes.uninstalling, {{ include "evalop.namespaces" . | quote }}]
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          {{- include "evalop.container" . | nindent 10 }}
