services:
  default:
    image: evalop-sandbox-full
    environment: {PGHOST: db, PGDATABASE: library, PGUSER: librarian, PGPASSWORD: quiet-please}
    depends_on:
      db: {condition: service_healthy}
  db:
    image: evalop-sandbox-full
    user: postgres
    command: postgres
    expose: [5432]
    healthcheck: {test: pg_isready}
