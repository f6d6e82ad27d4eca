# SABER with a model of your own. First:
#   kubectl create secret generic vllm --from-literal=token=...
#   kubectl annotate secret vllm evalop.dev/endpoint-url=http://vllm.models:8000/v1
apiVersion: evalop.dev/v1alpha1
kind: ModelEndpoint
metadata:
  name: lab
spec:
  url: http://vllm.models:8000/v1
  apiKeySecretRef: {name: vllm, key: token}
---
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata:
  name: saber-qwen
spec:
  benchmark:
    name: saber
    source:
      git: {url: "https://github.com/sssr-lab/saber"}
      path: tasks
    select: {labels: {scenario: [A, C]}, sample: 100}
  agents:
    - name: qwen
      model: {endpoint: lab, name: Qwen/Qwen3.5-9B, sampling: {temperature: "0.7"}}
  epochs: 3
  parallelism: 50
