# A sandbox image that names a user and an entry point of its own.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN useradd --uid 1234 --create-home app
USER app
WORKDIR /home/app
ENTRYPOINT ["/bin/false"]
