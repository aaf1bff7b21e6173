# railpulse on one machine. See docs/site/operations.md.
#   infra/make_secrets.sh && docker compose --profile simulator up -d --wait
name: railpulse

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # rotates

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

x-railpulse: &railpulse
  <<: *service
  build:
    context: .
    dockerfile: infra/Dockerfile
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  env_file:
    - { path: .env, required: false } # for its RAILPULSE_ settings; `environment` overrules it
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }

# Your railpulse.toml, and the files that it names. Beside it, each container has a volume of its own:
# Docker fills a new volume from the image, and fails if two containers have it do so at once.
x-site: &site ./site:/site:ro

# env_file would hand every secret to each container. Those that one needs come under their settings' names.
x-withheld: &withheld
  HASH_KEY: ""
  REDIS_PASSWORD: ""
  OPERATOR_TOKEN: ""
  WALL_TOKEN: ""
  METRICS_TOKEN: ""
  GRAFANA_PASSWORD: ""

x-worker-settings: &worker-settings
  <<: *withheld
  RAILPULSE_KAFKA__BROKERS: ${RAILPULSE_KAFKA__BROKERS:-kafka:19092}
  RAILPULSE_REDIS__URL: ${RAILPULSE_REDIS__URL:-redis://redis:6379/0}
  RAILPULSE_REDIS__PASSWORD: ${RAILPULSE_REDIS__PASSWORD-${REDIS_PASSWORD:?run infra/make_secrets.sh}}
  RAILPULSE_HASH_KEY: ${RAILPULSE_HASH_KEY:-${HASH_KEY:?run infra/make_secrets.sh}}
  RAILPULSE_WEB__HOST: 0.0.0.0
  RAILPULSE_WEB__TOKENS__OPERATOR__SECRET: ${OPERATOR_TOKEN:?run infra/make_secrets.sh}
  RAILPULSE_WEB__TOKENS__OPERATOR__ROLE: operate
  RAILPULSE_WEB__TOKENS__WALL__SECRET: ${WALL_TOKEN:?run infra/make_secrets.sh}
  RAILPULSE_WEB__TOKENS__PROMETHEUS__SECRET: ${METRICS_TOKEN:?run infra/make_secrets.sh}

x-worker: &worker
  <<: *railpulse
  command: [run]
  stop_grace_period: 15s
  healthcheck:
    <<: *health
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, os
        board = http.client.HTTPConnection("127.0.0.1", os.environ["RAILPULSE_WEB__PORT"])
        board.request("GET", "/readyz")
        raise SystemExit(board.getresponse().status != 200)

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: [127.0.0.1:9092:9092]
    volumes: [kafka:/var/lib/kafka/data]
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/19092"] # it listens only once it can serve

  redis:
    <<: *service
    image: redis:7.4
    command:
      - redis-server
      - --bind
      - 0.0.0.0
      - --port
      - "6379"
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?run infra/make_secrets.sh}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run infra/make_secrets.sh}
    ports: ["127.0.0.1:${REDIS_PORT:-6380}:6379"] # beside any Redis of the machine's own
    volumes: [redis:/data]
    healthcheck:
      <<: *health
      test: [CMD, sh, -c, redis-cli -p 6379 ping | grep -q PONG]

  worker-1:
    <<: *worker
    environment:
      <<: *worker-settings
      RAILPULSE_WEB__PORT: 6066
    ports: [127.0.0.1:6066:6066]
    volumes: [*site, railpulse:/var/lib/railpulse]

  worker-2:
    <<: *worker
    environment:
      <<: *worker-settings
      RAILPULSE_WEB__PORT: 6067
    ports: [127.0.0.1:6067:6067]
    volumes: [*site, railpulse-2:/var/lib/railpulse]

  simulator:
    <<: *railpulse
    profiles: [simulator]
    command: [simulate, --speed, "120"]
    environment:
      <<: *withheld
      RAILPULSE_KAFKA__BROKERS: kafka:19092 # never a site's own cluster, where its taps would pass for real
    volumes: [*site, simulator:/var/lib/railpulse]
    restart: "no" # it would send its days again

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=0.0.0.0:9090
    secrets:
      - { source: metrics_token, mode: 0444 }
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./infra/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:9090/-/ready]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run infra/make_secrets.sh}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/railpulse.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: [127.0.0.1:3000:3000]
    volumes:
      - ./infra/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./infra/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:3000/api/health]

secrets:
  metrics_token:
    environment: METRICS_TOKEN

volumes:
  kafka:
  redis:
  railpulse:
  railpulse-2:
  simulator:
  prometheus:
  grafana:
