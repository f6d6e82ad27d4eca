# Build and push the Dockerfile beside this file, and make a ModelEndpoint named openai.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: openai-agents}
spec:
  benchmark: {name: workspace}
  sandbox: {memory: 1Gi}
  agents:
    - name: openai-agents
      model: {endpoint: openai, name: gpt-5-mini}
      harness:
        name: command
        image: localhost/evalop-openai-agents:0.2.0
        command: [/opt/agent/bin/python, /opt/agent/agent.py]
        options: {api: openai-responses}
