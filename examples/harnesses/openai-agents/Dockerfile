# An agent built with the OpenAI Agents SDK, on top of the tools that the cases expect. For SABER, set SANDBOX to its image.
ARG SANDBOX=localhost/evalop-sandbox-workspace:0.2.0

FROM ${SANDBOX} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi; \
    python3 -m venv /opt/agent && /opt/agent/bin/pip install -q --no-cache-dir openai-agents==0.28.0

FROM ${SANDBOX}
COPY --from=builder /opt/agent /opt/agent
COPY agent.py /opt/agent/
