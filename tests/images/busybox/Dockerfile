# A sandbox image with nothing but busybox: no bash, no C library, no accounts.
ARG BASE=debian:bookworm-slim
FROM ${BASE} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends busybox-static >/dev/null && \
    mkdir -p /out/bin /out/etc && cp /bin/busybox /out/bin/ && \
    for name in $(busybox --list | grep -vx busybox); do ln -s busybox "/out/bin/$name"; done

FROM scratch
COPY --from=builder /out/ /
ENV PATH=/bin
