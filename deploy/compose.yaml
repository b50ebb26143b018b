# SAMEKIND_TOKEN=... docker compose -f deploy/compose.yaml up --build
name: samekind

x-samekind: &samekind
  build: ..
  image: samekind
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    SAMEKIND_REDIS_URL: redis://redis:6379
    SAMEKIND_ARCHIVE: /data/archive
    SAMEKIND_TOKEN: ${SAMEKIND_TOKEN:?choose an admin token}
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: valkey/valkey:8
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory-policy, noeviction,
              --auto-aof-rewrite-min-size, 512mb, --rdbcompression, "no"]
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s

  api:
    <<: *samekind
    command: [samekind, serve, --role, api]
    ports:
      - 127.0.0.1:8765:8765

  workers:
    <<: *samekind
    command: [samekind, serve, --role, workers, --workers, "1", --max-workers, "4"]
    shm_size: 256mb

volumes:
  data:
  redis:
