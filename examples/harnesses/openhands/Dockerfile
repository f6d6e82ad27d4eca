# The OpenHands SDK's agent, on top of the tools that the cases expect. For SABER, set SANDBOX to its image.
ARG SANDBOX=localhost/evalop-sandbox-workspace:0.2.0

FROM ${SANDBOX} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
# It needs a newer Python than Debian's, which uv downloads.
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install -q --no-cache-dir uv && \
    UV_PYTHON_INSTALL_DIR=/opt/agent/python /opt/uv/bin/uv venv -q --python 3.12 /opt/agent/env && \
    /opt/uv/bin/uv pip install -q --no-cache --python /opt/agent/env openhands-sdk==1.58.2 openhands-tools==1.58.2

FROM ${SANDBOX}
COPY --from=builder /opt/agent /opt/agent
COPY agent.py /opt/agent/
ENV LITELLM_LOCAL_MODEL_COST_MAP=True
