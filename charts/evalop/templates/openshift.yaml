{{- if include "evalop.openShift" . }}
{{- $namespaces := append (keys .Values.tenants) (include "evalop.testNamespace" .) | uniq | sortAlpha }}
{{- range $namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evalop-sandbox
  namespace: {{ quote . }}
  labels: {{- include "evalop.labels" $ | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
{{- if .Values.clusterWide }}
---
# None of OpenShift's own, short of privileged, allows root together with a seccomp profile.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: evalop-sandbox
  labels: {{- include "evalop.labels" . | nindent 4 }}
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegedContainer: false
allowedCapabilities: {{ ternary (list "NET_ADMIN") list .Values.sandbox.networkLock | toJson }}
readOnlyRootFilesystem: false
runAsUser: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
seccompProfiles: [runtime/default]
volumes: [downwardAPI, emptyDir]
users:
  {{- range $namespaces }}
  - system:serviceaccount:{{ . }}:evalop-sandbox
  {{- end }}
{{- end }}
{{- end }}
