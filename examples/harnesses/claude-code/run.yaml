# Build and push the Dockerfile beside this file, and make a ModelEndpoint named anthropic.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: claude-code}
spec:
  benchmark: {name: workspace}
  sandbox: {memory: 1Gi}
  agents:
    - name: claude-code
      model: {endpoint: anthropic, name: claude-opus-4-6}
      harness:
        name: command
        image: localhost/evalop-claude-code:0.2.0
        command:
          - /opt/agent/bin/claude
          - --print
          - --dangerously-skip-permissions
          - --mcp-config=$(AGENT_MCP_CONFIG_FILE)
          - --model=$(AGENT_MODEL)
          - --append-system-prompt=$(AGENT_SYSTEM_PROMPT)
          - --
          - $(AGENT_TASK)
        options: {api: anthropic}
