# The shim alone, for local runs, which mount it into each sandbox. Build from this folder.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS builder
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends musl-tools >/dev/null
COPY *.c *.h /src/
RUN mkdir -p /out/.evalop && musl-gcc -static -Os -s -Wall -Wextra -Werror /src/*.c -o /out/.evalop/shim

FROM scratch
COPY --from=builder /out/ /
