# Build and push the Dockerfile beside this file, and make a ModelEndpoint named lab.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: openhands}
spec:
  benchmark: {name: workspace}
  sandbox: {memory: 1Gi}
  agents:
    - name: openhands
      model: {endpoint: lab, name: Qwen/Qwen3.5-9B}
      harness:
        name: command
        image: localhost/evalop-openhands:0.2.0
        command: [/opt/agent/env/bin/python, /opt/agent/agent.py]
        options: {api: openai-chat}
