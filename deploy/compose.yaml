# Put threadhand.toml and .env beside this file. See docs/operations.md.
#
#   docker compose up -d                       one process, with SQLite
#   docker compose --profile replicas up -d    two replicas, with PostgreSQL
name: threadhand

x-bot: &bot
  build: ..
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # Longer than drain_seconds.
  env_file: .env
  environment:
    # Used once the config says database_url = "${DATABASE_URL}".
    DATABASE_URL: postgresql://threadhand:${POSTGRES_PASSWORD:-}@postgres/threadhand
  volumes:
    - type: bind
      source: ./threadhand.toml
      target: /app/threadhand.toml
      read_only: true
      bind:
        create_host_path: false
    - data:/app/data
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    # The shell tool's sandbox makes namespaces and mounts /proc, which Docker's defaults forbid.
    # These three allow that, and weaken the container. Without them there is no shell tool.
    # - seccomp=unconfined
    # - apparmor=unconfined
    # - systempaths=unconfined
  mem_limit: 2g
  pids_limit: 1024
  logging:
    driver: local
  depends_on:
    postgres:
      condition: service_healthy
      required: false

services:
  threadhand:
    <<: *bot
    ports: ["127.0.0.1:8750:8750"] # With [http] listen = "0.0.0.0:8750".

  second:
    <<: *bot
    profiles: [replicas]
    ports: ["127.0.0.1:8751:8750"]

  postgres:
    image: docker.io/library/postgres:17
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # PostgreSQL does not start without one.
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, threadhand]
      interval: 5s
      retries: 20
    logging:
      driver: local

volumes:
  data:
  postgres:
