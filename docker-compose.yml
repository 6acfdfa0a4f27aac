# cp .env.example .env, fill it in, then: docker compose up --detach --scale worker=2
name: geoshield

x-site: &site
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment: &settings
    DATABASE_URL: postgresql://geoshield:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/geoshield
    REDIS_URL: redis://redis:6379/0
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
    SECRET_KEY_FALLBACKS: ${SECRET_KEY_FALLBACKS:-}
    SITE_URL: ${SITE_URL:?set it in .env}
    EMAIL_URL: ${EMAIL_URL:-}
    EMAIL_FROM: ${EMAIL_FROM:-}
    GEOSHIELD_AGENT_NETWORKS: ${GEOSHIELD_AGENT_NETWORKS:-}
    GEOSHIELD_BACKUP_DIR: /backups
    GEOSHIELD_BACKUP_HOURS: ${GEOSHIELD_BACKUP_HOURS:-}
    GEOSHIELD_BACKUP_KEEP: ${GEOSHIELD_BACKUP_KEEP:-}
    GEOSHIELD_DB_CONNECTIONS: ${GEOSHIELD_DB_CONNECTIONS:-}
    GEOSHIELD_DB_TIMEOUT: ${GEOSHIELD_DB_TIMEOUT:-}
    GEOSHIELD_GRACE_SECONDS: ${GEOSHIELD_GRACE_SECONDS:-}
    GEOSHIELD_LEASE_SECONDS: ${GEOSHIELD_LEASE_SECONDS:-}
    GEOSHIELD_PRACTICE_SECONDS: ${GEOSHIELD_PRACTICE_SECONDS:-}
    GEOSHIELD_MAX_SOCKETS: ${GEOSHIELD_MAX_SOCKETS:-}
    GEOSHIELD_MCP_ORIGINS: ${GEOSHIELD_MCP_ORIGINS:-}
    GEOSHIELD_MODEL_KEY: ${GEOSHIELD_MODEL_KEY:-}
    GEOSHIELD_MODEL_URL: ${GEOSHIELD_MODEL_URL:-}
    GEOSHIELD_PEOPLE_PER_ADDRESS: ${GEOSHIELD_PEOPLE_PER_ADDRESS:-}
    GEOSHIELD_PLUGIN_SECONDS: ${GEOSHIELD_PLUGIN_SECONDS:-}
    GEOSHIELD_PRACTICE_CALLER_MB: ${GEOSHIELD_PRACTICE_CALLER_MB:-}
    GEOSHIELD_PRACTICE_SITE_MB: ${GEOSHIELD_PRACTICE_SITE_MB:-}
    GEOSHIELD_UPLOAD_TEAM_MB: ${GEOSHIELD_UPLOAD_TEAM_MB:-}
    GEOSHIELD_UPLOAD_SITE_MB: ${GEOSHIELD_UPLOAD_SITE_MB:-}
    GEOSHIELD_PROXIES: ${GEOSHIELD_PROXIES:-}
    GEOSHIELD_RATE_LIMIT: ${GEOSHIELD_RATE_LIMIT:-}
    GEOSHIELD_RECONNECT_SECONDS: ${GEOSHIELD_RECONNECT_SECONDS:-}
    GEOSHIELD_SANDBOX: ${GEOSHIELD_SANDBOX:-}
    GEOSHIELD_SANDBOX_CPUS: ${GEOSHIELD_SANDBOX_CPUS:-}
    GEOSHIELD_SANDBOX_MEMORY_MB: ${GEOSHIELD_SANDBOX_MEMORY_MB:-}
    GEOSHIELD_SIGNUP: ${GEOSHIELD_SIGNUP:-}
    GEOSHIELD_SWEEP_SECONDS: ${GEOSHIELD_SWEEP_SECONDS:-}
    GEOSHIELD_TEAM_SIZE: ${GEOSHIELD_TEAM_SIZE:-}
    GEOSHIELD_WAKE_SECONDS: ${GEOSHIELD_WAKE_SECONDS:-}
    GEOSHIELD_WORKER_SLOTS: ${GEOSHIELD_WORKER_SLOTS:-}
    OIDC_CLIENT_ID: ${OIDC_CLIENT_ID:-}
    OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET:-}
    OIDC_ISSUER: ${OIDC_ISSUER:-}
    OIDC_TRUSTED_DOMAINS: ${OIDC_TRUSTED_DOMAINS:-}
    GEOSHIELD_METRICS_TOKEN: ${GEOSHIELD_METRICS_TOKEN:-}
    GEOSHIELD_LOG_FORMAT: ${GEOSHIELD_LOG_FORMAT:-}
    GEOSHIELD_ACCESS_LOG: ${GEOSHIELD_ACCESS_LOG:-}
    WEB_CONCURRENCY: ${WEB_CONCURRENCY:-2}
  depends_on:
    prepare: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  # Migrates once, before anything else starts. On the first start its log has the organizer's login.
  prepare:
    <<: *site
    command: [geoshield, manage, prepare]
    restart: "no"
    volumes:
      - &backups ${GEOSHIELD_BACKUP_DIR:-backups}:/backups
      - maintenance:/var/lib/geoshield-maintenance
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *site
    command: [gunicorn, --config, "python:geoshield_site.gunicorn", --reuse-port, --bind, "0.0.0.0:7860"]
    ports: ["${WEB_PORT:-127.0.0.1:7860}:7860"]

  worker: &worker
    <<: *site
    command: [celery, --app, geoshield_site.celery, worker]
    environment:
      <<: *settings
      GEOSHIELD_SANDBOX: "off"
    healthcheck:
      test: [CMD-SHELL, "celery --app geoshield_site.celery inspect ping --timeout 10 --destination celery@$$(hostname)"]
      interval: 60s
      timeout: 30s

  # The only container with the wider rights that bubblewrap needs for its own namespaces.
  uploads:
    <<: *worker
    profiles: [uploads]
    environment:
      <<: *settings
      GEOSHIELD_SANDBOX: "on"
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, no-new-privileges=true]
    cap_drop: [ALL]

  # It depends on nothing, so that it can show the maintenance page while the rest is stopped.
  caddy:
    image: caddy:2
    profiles: [tls]
    restart: unless-stopped
    environment:
      SITE_URL: ${SITE_URL:?set it in .env}
      GEOSHIELD_UPSTREAM: web:7860
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
      - maintenance:/var/lib/geoshield-maintenance:ro

  sweeper:
    <<: *site
    volumes: [*backups]
    command: [geoshield, manage, sweep, --forever]
    # It serves nothing that could be asked; it outlasts outages, and is restarted if it ends.
    healthcheck: {disable: true}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: geoshield
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it first sets itself up, the server answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, geoshield]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 20

volumes:
  backups:
  caddy:
  maintenance:
  postgres:
  redis:
