# A stand-in for AuthorizationBench's services, written from its protocol.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-fastapi python3-uvicorn >/dev/null
COPY tests/images/services/multi_server.py /checkout/services/
