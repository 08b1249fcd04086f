# `docker compose up`, then open http://localhost:3000. docs/compose.md explains the variables.
name: bsemu

x-image: &image
  build:
    context: .
    dockerfile: deploy/Dockerfile
    args:
      CPU: ${BSEMU_CPU:-generic}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# In the short form, Compose would take a plain name such as `study` for a named volume.
x-inputs: &inputs
  type: bind
  source: ${BSEMU_INPUTS:-.}
  target: /inputs
  read_only: true
  bind: { create_host_path: false }

# Docker gives every container the proxy of its client's configuration, which cannot reach these names.
x-no-proxy: &no-proxy
  NO_PROXY: &direct 127.0.0.1,localhost,prometheus,ray-head
  no_proxy: *direct

x-participant: &participant
  <<: *image
  environment: &meeting
    BSEMU_CLOCK: clock:5570
    BSEMU_KEY_FILE: /keys/key
    BSEMU_HEALTH_FILE: /tmp/alive
  read_only: true
  tmpfs: [/tmp]
  # All leave with status 0 when the run ends. The limit is for failures that would only repeat.
  restart: on-failure:10
  healthcheck:
    test: find /tmp/alive -newermt '30 seconds ago' | grep -q .
    interval: 15s
    start_period: 2m

x-host: &host
  <<: *participant
  # Only the clock fills a new volume from the image: containers that do so at once can collide.
  volumes:
    - { type: volume, source: keys, target: /keys, read_only: true, volume: { nocopy: true } }
    - { type: volume, source: kernels, target: /kernels, volume: { nocopy: true } }

x-ray: &ray
  <<: *image
  profiles: [ray]
  environment:
    <<: *no-proxy
    RAY_API_SERVER_ADDRESS: http://ray-head:8265
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN_PATH: /keys/ray-token
    RAY_worker_niceness: "0"
    RAY_USAGE_STATS_ENABLED: "0"
    RAY_USAGE_STATS_REPORT_URL: ""
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: "1"
  # Every node has the inputs, so that what a job imports from there is the same on all of them.
  working_dir: /inputs
  shm_size: 512m
  restart: on-failure:10

services:
  clock:
    <<: *participant
    command: bsemu clock --runs /results --metrics-address clock --metrics-port 9464 ${BSEMU_OPTIONS:-}
    environment:
      <<: *meeting
      BSEMU_SCENARIO: ${BSEMU_SCENARIO:-hotspot}
      BSEMU_POLICY: ${BSEMU_POLICY:-}
      BSEMU_CONTROLLER: ${BSEMU_CONTROLLER:-}
      BSEMU_SPEED: ${BSEMU_SPEED:-30}
      BSEMU_HOSTS: ${BSEMU_HOSTS:-19}
    working_dir: /inputs
    volumes:
      - keys:/keys
      - kernels:/kernels
      - results:/results
      - *inputs
    # Compose stops a service before those it depends on, and the clock needs its hosts for the final checkpoint.
    depends_on: [station, controller]
    stop_grace_period: 30s

  station:
    <<: *host
    command: bsemu station
    deploy:
      replicas: ${BSEMU_HOSTS:-19}

  controller:
    <<: *host
    command: bsemu controller

  prometheus:
    image: prom/prometheus:v3.5.1
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=2GB
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:${BSEMU_PROMETHEUS_PORT:-9090}:9090"]
    restart: on-failure:10
    healthcheck:
      test: wget -q -Y off -O /dev/null http://127.0.0.1:9090/-/ready
      interval: 15s

  grafana:
    image: grafana/grafana:12.4.15
    depends_on: [prometheus]
    environment: *no-proxy
    volumes:
      - ./deploy/grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/bsemu.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/bsemu.yml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:${BSEMU_GRAFANA_PORT:-3000}:3000"]
    restart: on-failure:10
    healthcheck:
      test: curl -fsS --noproxy '*' -o /dev/null http://127.0.0.1:3000/api/health
      interval: 15s
      start_period: 2m

  ray-head:
    <<: *ray
    command: start-ray --head --num-cpus=${BSEMU_RAY_CPUS:-1} --dashboard-host=0.0.0.0
    volumes:
      - ray-keys:/keys
      - results:/results
      - *inputs
    ports: ["127.0.0.1:${BSEMU_RAY_PORT:-8265}:8265"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import ProxyHandler, build_opener;
          build_opener(ProxyHandler({})).open('http://127.0.0.1:8265/api/gcs_healthz')
      interval: 10s
      start_period: 2m

  ray-worker:
    <<: *ray
    command: start-ray --address=ray-head:6379 --num-cpus=${BSEMU_RAY_CPUS:-1}
    depends_on:
      ray-head: { condition: service_healthy }
    volumes:
      - ray-keys:/keys:ro
      - *inputs
    healthcheck:
      test: grep -qsx raylet /proc/[0-9]*/comm
      interval: 15s
      start_period: 2m
    deploy:
      replicas: ${BSEMU_RAY_WORKERS:-2}

volumes:
  keys:
  kernels:
  results:
  prometheus:
  ray-keys:
