# The Jobs of the skills benchmark: evalop with the bundled screener's backbone, so that they need no network.
ARG EVALOP=localhost/evalop:0.2.0

FROM ${EVALOP}
ENV HF_HOME=/opt/models
USER 0
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export SSL_CERT_FILE=/run/secrets/ca-bundle; fi; \
    HF_HUB_DISABLE_XET=1 python -m evalop_screener.backbones && chmod -R a+rX /opt/models
# A Job has one CPU, however many its node has.
ENV HF_HUB_OFFLINE=1 OPENBLAS_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false
USER 65532:65532
