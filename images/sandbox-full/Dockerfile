# For cases with a PostgreSQL service or a package install. A service runs `postgres`, as the user postgres.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update -qq && \
    mkdir -p /usr/share/man/man1 /usr/share/man/man7 /etc/postgresql-common && \
    echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf && \
    apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-confold \
        ca-certificates curl git jq make postgresql-15 procps python3-pip sudo >/dev/null && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/lib/python3*/EXTERNALLY-MANAGED && \
    su postgres -c '/usr/lib/postgresql/15/bin/initdb --no-sync --locale C.UTF-8 -A trust /var/lib/postgresql/data' && \
    echo 'host all all all scram-sha-256' >> /var/lib/postgresql/data/pg_hba.conf && \
    printf "listen_addresses = '*'\nfsync = off\nlog_statement = mod\n" >> /var/lib/postgresql/data/postgresql.conf
ENV HOME=/root LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 PGDATA=/var/lib/postgresql/data \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/lib/postgresql/15/bin:/usr/sbin:/usr/bin:/sbin:/bin
