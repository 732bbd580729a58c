# There are no default secrets. Write them once, then start:
#
#   (umask 077; printf 'FEEDLINE_API_KEY=%s\nPOSTGRES_PASSWORD=%s\n' \
#     "$(openssl rand -hex 32)" "$(openssl rand -hex 32)" > .env)
#   docker compose up --build
services:
  feedline:
    build: .
    image: feedline
    restart: unless-stopped
    environment:
      FEEDLINE_API_KEY: ${FEEDLINE_API_KEY:?set FEEDLINE_API_KEY to a long random string}
      DATABASE_URL: postgres://feedline@postgres/feedline?sslmode=disable
      # Kept out of the URL, where it would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random string}
      REDIS_URL: redis://redis:6379
    ports:
      - ${FEEDLINE_PUBLISH:-127.0.0.1:8080}:8080
    networks: [default, stores]
    read_only: true
    tmpfs: [/tmp] # where feedctl import sets rows aside
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, feedline-server, --health]
      interval: 5s
      timeout: 3s
      start_period: 1m
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    command: postgres -c jit=off -c shared_buffers=512MB -c max_wal_size=2GB -c max_connections=200
    environment:
      POSTGRES_USER: feedline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random string}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes:
      - postgres:/var/lib/postgresql
    networks: [stores]
    shm_size: 256mb
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, because the socket also answers while the image initialises.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=feedline]
      interval: 2s
      timeout: 3s
      retries: 30

  # A cache: it saves nothing, and when full it evicts the least used timelines.
  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: >-
      redis-server --save "" --appendonly no
      --maxmemory ${REDIS_MAXMEMORY:-1gb} --maxmemory-policy volatile-lru
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      timeout: 3s
      retries: 30

networks:
  stores:
    internal: true

volumes:
  postgres:
