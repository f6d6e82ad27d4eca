# The bundled S3 server: conda-forge's build of SeaweedFS.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
COPY images/seaweedfs/conda_install.py /
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle SSL_CERT_FILE=/run/secrets/ca-bundle; fi; \
    python3 -m venv /tmp/venv && /tmp/venv/bin/pip install -q --no-cache-dir py-rattler==0.30.0 && \
    /tmp/venv/bin/python /conda_install.py /tmp/conda seaweedfs=4.18 && \
    cp /tmp/conda/bin/weed /weed && rm -rf /tmp/venv /tmp/conda /root/.cache

FROM ${BASE}
COPY --from=builder /weed /usr/bin/weed
USER 65532:65532
ENTRYPOINT ["/usr/bin/weed"]
