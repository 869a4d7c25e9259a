# docs/deployment.md says how to use it.
x-opmatrix: &opmatrix
  build: .
  restart: unless-stopped
  init: true
  environment:
    OPMATRIX_DATABASE_URL: postgres://opmatrix:${POSTGRES_PASSWORD:?}@postgres/opmatrix
    OPMATRIX_BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    OPMATRIX_PUBLIC_URL: ${OPMATRIX_PUBLIC_URL:-}
  volumes: ["home:/data"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *opmatrix
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s
  scheduler:
    <<: *opmatrix
    command: [scheduler]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: opmatrix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, opmatrix]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    ports: ["${REDIS_ADDRESS:-127.0.0.1}:6379:6379"]

volumes:
  home:
  postgres:
