{{- $namespace := include "evalop.testNamespace" . }}
# Only the Pod is a hook, since `helm test --logs` takes every hook for a Pod.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "evalop.metadata" (list . "evalop-test") | nindent 2 }}
{{- $runner := list $namespace (ternary "ClusterRole" "Role" .Values.clusterWide) "evalop-runner" }}
{{- range list $runner (list .Release.Namespace "Role" "evalop-gateway-port-forward") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ index . 2 }}-test
  namespace: {{ index . 0 | quote }}
  labels: {{- include "evalop.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 1 }}, name: {{ index . 2 }}}
subjects:
  - {kind: ServiceAccount, name: evalop-test, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "evalop.metadata" (list . "evalop-test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  serviceAccountName: evalop-test
  restartPolicy: Never
  {{- include "evalop.systemPod" . | nindent 2 }}
  containers:
    - name: doctor
      command: [evalop, doctor, "--namespace={{ $namespace }}", "--system-namespace={{ .Release.Namespace }}"]
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
      resources: {{- toYaml .Values.operator.resources | nindent 8 }}
      {{- include "evalop.container" . | nindent 6 }}
  volumes:
    - {name: scratch, emptyDir: {sizeLimit: 8Mi}}
