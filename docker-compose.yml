# docker compose up --scale worker=4                  Redis, four workers, and Flower on http://localhost:5555
# imgsweep run DATA --broker redis://localhost        a sweep from the host, started in this folder
# docker compose run --rm orchestrator run digits     a sweep on those workers (or its own), with nothing else installed
# Every variable is optional; docs/cluster.md explains them.

x-service: &service
  restart: unless-stopped
  init: true
  security_opt: ["no-new-privileges:true"]
  logging: { driver: json-file, options: { max-size: 10m, max-file: "2" } }

x-image: &image
  build: { context: ., dockerfile: worker/Dockerfile }
  depends_on: { redis: { condition: service_healthy } }

x-environment: &environment
  IMGSWEEP_BROKER: &broker redis://${IMGSWEEP_PASSWORD:+:${IMGSWEEP_PASSWORD}@}redis
  IMGSWEEP_STORE: ${IMGSWEEP_S3:-/work/.imgsweep}
  IMGSWEEP_CACHE_GB:
  IMGSWEEP_WORKER_DATA:
  AWS_ENDPOINT_URL:
  AWS_REGION:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  # If the host pins OpenBLAS's kernels, so do the containers: other kernels round otherwise.
  OPENBLAS_CORETYPE:
  OPENBLAS_L2_SIZE:

services:
  redis:
    <<: *service
    image: redis:8-alpine
    user: nobody
    ports: ["${IMGSWEEP_LISTEN:-127.0.0.1}:6379:6379"]
    environment:
      LISTEN: ${IMGSWEEP_LISTEN:-127.0.0.1}
      PASSWORD: ${IMGSWEEP_PASSWORD:-}
    # The password goes in by stdin, out of sight of `ps`. Nothing is saved: a run sends again what Redis forgets.
    command:
      - sh
      - -c
      - |
        case "$$PASSWORD" in
          *[!A-Za-z0-9_-]*) echo "IMGSWEEP_PASSWORD may hold only letters, digits, - and _"; exit 2 ;;
          "") [ "$$LISTEN" = 127.0.0.1 ] || { echo "Set IMGSWEEP_PASSWORD to listen on $$LISTEN"; exit 2; } ;;
        esac
        exec redis-server - <<END
        requirepass "$$PASSWORD"
        protected-mode no
        maxmemory-policy noeviction
        save ""
        END
    healthcheck:
      test: redis-cli ping | grep -qE 'PONG|NOAUTH'
      interval: 2s

  worker:
    <<: [*service, *image]
    environment: *environment
    # The store, and one file that tells whose the checkout is. `z` lets containers in under SELinux.
    volumes: ["./.imgsweep:/work/.imgsweep:z", "./docker-compose.yml:/work/docker-compose.yml:ro,z"]
    command: worker --jobs ${IMGSWEEP_WORKER_JOBS:-1}
    healthcheck:
      test: [CMD, python, -m, imgsweep_worker.health]
      interval: 30s
      start_period: 30s

  flower:
    <<: [*service, *image]
    user: nobody
    ports: ["${IMGSWEEP_LISTEN:-127.0.0.1}:5555:5555"]
    environment:
      CELERY_BROKER_URL: *broker
      LOGIN: ${IMGSWEEP_PASSWORD:+imgsweep:${IMGSWEEP_PASSWORD}}
    entrypoint:
      - sh
      - -c
      - |
        [ -z "$$LOGIN" ] || export FLOWER_BASIC_AUTH="$$LOGIN"
        exec celery flower --read_only --max_tasks=10000 --purge_offline_workers=600 \
          --tasks_columns=name,uuid,state,result,exception,args,runtime,worker,received
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 30s
      start_period: 30s

  # It does not depend on `worker`, or `docker compose run` would scale the workers back to one.
  orchestrator:
    <<: [*service, *image]
    environment:
      <<: *environment
      XDG_CACHE_HOME: /downloads
    volumes: [".:/work", "downloads:/downloads"]
    # Under SELinux, it reads your folders without relabelling them.
    security_opt: ["no-new-privileges:true", "label:disable"]
    profiles: [cli]
    restart: "no"
    command: --help

volumes:
  downloads: # pretrained weights and sample data, which workers get through the store
