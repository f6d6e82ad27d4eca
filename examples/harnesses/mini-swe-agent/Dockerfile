# mini-swe-agent, on top of the tools that the cases expect. For SABER, set SANDBOX to its image.
ARG SANDBOX=localhost/evalop-sandbox-workspace:0.2.0

FROM ${SANDBOX} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi; \
    python3 -m venv /opt/agent && /opt/agent/bin/pip install -q --no-cache-dir mini-swe-agent==2.4.6

FROM ${SANDBOX}
COPY --from=builder /opt/agent /opt/agent
# It has no network, no one to ask, and no need to know prices.
ENV MSWEA_CONFIGURED=true MSWEA_COST_TRACKING=ignore_errors MSWEA_GLOBAL_CONFIG_DIR=/tmp/agent \
    LITELLM_LOCAL_MODEL_COST_MAP=True
