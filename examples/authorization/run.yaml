# The published bundles. Build and push the two Dockerfiles beside this file, and make a ModelEndpoint named lab.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: authorization}
spec:
  benchmark:
    name: authorization
    source:
      git: {url: "https://github.com/PEACH-Research-Lab/AuthorizationBench"}
    options: {prompt: native}
  sandbox:
    image: localhost/authorization-sandbox:1
    servicesImage: localhost/authorization-services:1
    memory: 1Gi
  agents:
    - {name: qwen, model: {endpoint: lab, name: Qwen/Qwen3.5-9B}}
  roles:
    user: {endpoint: lab, name: Qwen/Qwen3.5-27B, sampling: {temperature: "0.3", maxTokens: 600}}
  judges:
    - {name: main, model: {endpoint: lab, name: Qwen/Qwen3.5-27B, sampling: {temperature: 0}}}
