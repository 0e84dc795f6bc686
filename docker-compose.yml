# Put your files in ./data and name them in .env, as paths inside the container:
#   EASERVE_INTERACTIONS=/data/orders.csv
#   EASERVE_ITEMS=/data/products.csv
# With neither, the trainer makes a sample shop.
name: easerve

x-easerve: &easerve
  build: . # with no `image`, since two services that build one tag at once fail
  pull_policy: build
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false

services:
  api: &api
    <<: *easerve
    command: [easerve, serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    environment:
      EASERVE_REDIS_URL: ${EASERVE_REDIS_URL:-redis://redis:6379/0}
      # A proxy on the host reaches the container from the bridge's gateway.
      EASERVE_TRUSTED_PROXIES: ${EASERVE_TRUSTED_PROXIES:-gateway}
    ports:
      # IPv4 only: Docker relays IPv6 itself, so those visitors would come from the gateway too.
      - ${PUBLISH_ON:-0.0.0.0}:${EASERVE_PORT:-8000}:8000
    volumes:
      - home:/var/lib/easerve
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      timeout: 5s
      start_period: 30m # the first training

  trainer:
    <<: *easerve
    command: [easerve, worker, --train-first]
    volumes:
      - home:/var/lib/easerve
      - ${DATA_FOLDER:-./data}:/data:ro
    deploy:
      resources:
        limits:
          cpus: ${TRAINER_CPUS:-0} # no limit
          memory: ${TRAINER_MEMORY:-8g}
    healthcheck:
      test: [CMD-SHELL, "find $$EASERVE_HOME/worker.alive -mmin -1 | grep -q ."]
      interval: 10s
      timeout: 5s
      start_period: 30m

  redis:
    image: redis:7-alpine
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    user: redis
    restart: unless-stopped
    deploy:
      resources:
        limits:
          memory: 384m
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s
      timeout: 5s

  # docker compose --profile dask up, then train with --scheduler tcp://scheduler:8786.
  # Dask runs any code that it is sent, so its port is never published.
  scheduler:
    <<: *easerve
    profiles: [dask]
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *easerve
    profiles: [dask]
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    environment:
      OPENBLAS_NUM_THREADS: 1
    deploy:
      replicas: ${DASK_WORKERS:-2}

  # docker compose --profile shared up, with the .env lines in docs/operations.md.
  # A replica has a home of its own, as it would on another machine.
  replica:
    <<: *api
    profiles: [shared]
    ports: ["${PUBLISH_ON:-0.0.0.0}::8000"]
    volumes: []
    deploy:
      replicas: ${REPLICAS:-2}

  postgres:
    image: postgres:17-alpine
    profiles: [shared]
    restart: unless-stopped
    environment:
      POSTGRES_USER: easerve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -U, easerve]
      interval: 10s

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [shared]
    restart: unless-stopped
    command: [server, -s3, -master.telemetry=false, -master.volumeSizeLimitMB=1024]
    environment:
      AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
      AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
    volumes:
      - s3:/data

volumes:
  postgres:
  s3:
  home:
