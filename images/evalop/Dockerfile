# The operator, the gateway and every trusted container of a Job. Build from the repository's root.
# It keeps pip, so that an image built on it can add a plug-in.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS dependencies
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
RUN apt-get install -y -qq --no-install-recommends musl-tools >/dev/null
COPY requirements/runtime.txt /src/
# The optional secret holds the CA bundle of a network that inspects TLS.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi; \
    python3 -m venv /opt/build && /opt/build/bin/pip install -q --no-cache-dir hatchling && \
    python3 -m venv /opt/evalop && /opt/evalop/bin/pip uninstall -q -y setuptools && \
    /opt/evalop/bin/pip install -q --no-cache-dir --no-deps -r /src/runtime.txt

FROM dependencies AS project
COPY . /src/
RUN cd /src && mkdir -p /out/usr/local/libexec && \
    musl-gcc -static -Os -s -Wall -Wextra -Werror images/shim/*.c -o /out/usr/local/libexec/evalop-shim && \
    /opt/build/bin/hatchling build -t wheel -d /tmp/wheel && \
    /opt/build/bin/pip --python /opt/evalop/bin/python install -q --no-cache-dir --no-deps --root /out /tmp/wheel/*.whl

FROM ${BASE}
RUN apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends ca-certificates git nftables python3 >/dev/null && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY --from=dependencies /opt/evalop /opt/evalop
ENV PATH=/opt/evalop/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin PYTHONUNBUFFERED=1 LANG=C.UTF-8
USER 65532:65532
ENTRYPOINT ["evalop"]
COPY --from=project /out/ /
