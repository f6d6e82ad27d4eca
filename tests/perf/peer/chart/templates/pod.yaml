apiVersion: v1
kind: Pod
metadata:
  name: peer-{{ .Release.Name }}
  labels:
    app.kubernetes.io/instance: {{ quote .Release.Name }}
    inspect/service: default
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers:
    - name: sandbox
      image: {{ quote .Values.image }}
      command: [sleep, infinity]
      workingDir: /workspace
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {cpu: "1", memory: 512Mi}
