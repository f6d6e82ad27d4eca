# The default sandbox, with the programs that some published tasks use to read and make PDF files.
ARG SANDBOX=localhost/evalop-sandbox-workspace:0.2.0
FROM ${SANDBOX}
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium poppler-utils >/dev/null && \
    rm -rf /var/lib/apt/lists/*
