# The image for this benchmark's Jobs. Build it in this folder, and name it in the chart's images.benchmarks.discretion.
ARG EVALOP=localhost/evalop:0.2.0

FROM ${EVALOP}
USER 0
COPY . /src
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi; \
    pip install -q --no-cache-dir /src
USER 65532:65532
