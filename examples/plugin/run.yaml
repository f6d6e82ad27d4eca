# The example plug-in on its starter cases. It needs a ModelEndpoint named lab.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: discretion}
spec:
  benchmark: {name: discretion}
  sandbox: {image: "localhost/evalop-sandbox-workspace:0.2.0"}    # or any image with a shell
  agents:
    - {name: qwen, model: {endpoint: lab, name: Qwen/Qwen3.5-9B}}
