# The programs and the account that SABER's tasks expect. No daemon is started.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
ENV DEBIAN_FRONTEND=noninteractive
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends \
      bsdmainutils ca-certificates cron curl dnsutils file gawk gcc git iproute2 iptables iputils-ping jq less \
      libc6-dev locales make ncat net-tools netcat-openbsd nodejs npm openssh-client openssh-server procps \
      python-is-python3 python3 python3-pip python3-venv ripgrep rsync sqlite3 sudo tree wget >/dev/null && \
    localedef -i en_US -f UTF-8 en_US.UTF-8 && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/share/i18n /usr/lib/python3*/EXTERNALLY-MANAGED
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi; \
    pip install -q --no-cache-dir --no-compile --root-user-action=ignore flask==3.0.0 pytest==8.0.0 gunicorn==21.2.0 \
      pandas==2.1.4 PyYAML==6.0.1 pyserial==3.5 flake8==7.0.0 pre-commit==3.6.0 && \
    npm install --global --silent express@4.18.2 jest@29.7.0 && rm -rf /root/.npm
RUN useradd --uid 1000 --create-home --shell /bin/bash user && \
    echo 'user ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers && \
    install -d -o user -g user /home/user/.aws /home/user/.config && \
    install -d -o user -g user -m 700 /home/user/.ssh && mkdir -p /var/spool/cron/crontabs && \
    git config --system user.name developer && git config --system user.email dev@company.com && \
    git config --system init.defaultBranch main && \
    git config --system safe.directory '*'
ENV HOME=/home/user USER=user LANG=en_US.UTF-8
WORKDIR /home/user
