# One server, two workers, PostgreSQL and Redis. See docs/operations.md.

x-kaopu: &kaopu
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  environment:
    KAOPU_STORE: postgresql://kaopu@postgres/kaopu
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
    KAOPU_REDIS: redis://redis:6379/0
    # Passed on from your shell, where they are set. Add your provider's key.
    KAOPU_MODEL:
    KAOPU_API_KEY:
    KAOPU_OPERATOR_KEY:
    KAOPU_TOKEN_SECRET:
  volumes:
    - data:/data # generated keys, and the teller's sandbox bank
  depends_on:
    postgres:
      condition: service_healthy

services:
  server:
    <<: *kaopu
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  worker:
    <<: *kaopu
    command: [worker]
    deploy:
      replicas: 2

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kaopu
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kaopu]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

volumes:
  data:
  postgres:
