# The shim alone, for local runs, which mount it into each sandbox. Build from this folder.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends musl-tools >/dev/null
COPY *.c *.h /src/
RUN mkdir -p /out/.evalop && musl-gcc -static -Os -s -Wall -Wextra -Werror /src/*.c -o /out/.evalop/shim
# Containers that share a network also share these two files. So each service mounts its own, with its shim's address.
RUN mkdir /out/names && printf '127.0.0.1 localhost\n::1 localhost\n' > /out/names/hosts && \
    for number in $(seq 31); do echo "nameserver 127.$((100 + number)).0.53" > /out/names/resolv.conf.$number; done

FROM scratch
COPY --from=builder /out/ /
