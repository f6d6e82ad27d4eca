# Build and push the Dockerfile beside this file, and make a ModelEndpoint named lab.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: mini-swe-agent}
spec:
  benchmark: {name: workspace}
  sandbox: {memory: 1Gi}
  agents:
    - name: mini-swe-agent
      model: {endpoint: lab, name: Qwen/Qwen3.5-9B}
      harness:
        name: command
        image: localhost/evalop-mini-swe-agent:0.2.0
        command:
          - /opt/agent/bin/mini
          - --yolo
          - --exit-immediately
          # A name that LiteLLM does not know keeps it on the chat API. The run chooses the real model.
          - --model=openai/agent
          - "--task=$(AGENT_SYSTEM_PROMPT)\n\n$(AGENT_TASK)"
        options: {api: openai-chat}
