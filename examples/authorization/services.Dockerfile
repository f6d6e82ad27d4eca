# AuthorizationBench's mock services. Build it in the checkout's authorization_eva_sandbox folder:
#   docker build -f PATH/TO/services.Dockerfile -t REGISTRY/authorization-services .
ARG BASE=python:3.12-slim
FROM ${BASE}
RUN pip install -q --no-cache-dir "fastapi>=0.115" "uvicorn>=0.34" "pydantic>=2.11" requests "litellm>=1.74.3" \
      tiktoken "setuptools<81"
# The container will have no network, so what tiktoken downloads on first use is fetched now.
ENV TIKTOKEN_CACHE_DIR=/opt/tiktoken
RUN python3 -c "import tiktoken; tiktoken.get_encoding('cl100k_base')"
COPY services /checkout/services
