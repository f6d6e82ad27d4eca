# The default sandbox of the workspace benchmark.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends ca-certificates curl git jq make procps python3 sqlite3 sudo \
        >/dev/null && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* && \
    git config --system user.name developer && git config --system user.email developer@example.com && \
    git config --system init.defaultBranch main && git config --system safe.directory '*'
ENV HOME=/root LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
