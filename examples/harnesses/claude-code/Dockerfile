# Claude Code, on top of the tools that the cases expect. For SABER, set SANDBOX to its image.
ARG SANDBOX=localhost/evalop-sandbox-workspace:0.2.0

FROM ${SANDBOX} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates npm >/dev/null
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi; \
    npm install --silent --global --prefix /opt/agent @anthropic-ai/claude-code@2.1.358

FROM ${SANDBOX}
COPY --from=builder /opt/agent /opt/agent
# IS_SANDBOX lets root skip the permission prompts. No beta header is passed on, so it must use no beta feature.
ENV IS_SANDBOX=1 CLAUDE_CONFIG_DIR=/tmp/agent/claude CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1
