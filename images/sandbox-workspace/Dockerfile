# The default sandbox of the workspace benchmark.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends curl git jq make procps python3 sqlite3 >/dev/null && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* && \
    git config --system user.name developer && git config --system user.email developer@example.com && \
    git config --system init.defaultBranch main
ENV HOME=/root LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
