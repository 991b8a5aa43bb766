# eoio with one Kafka broker, the simulated ERP, Prometheus and Grafana. For trying: one broker loses data with its disk.
name: eoio

x-eoio: &eoio
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,INTERNAL://:9094
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9094", --list]
      interval: 15s
      timeout: 30s
      start_period: 60s

  erp:
    <<: *eoio
    command: [erp, --listen, "0.0.0.0:9000", --latency, 120ms, --unanswered, 1%]
    ports: ["127.0.0.1:9000:9000"]

  eoio:
    <<: *eoio
    depends_on:
      kafka: {condition: service_healthy}
      erp: {condition: service_started}
    environment:
      EOIO_TOKEN: ${EOIO_TOKEN:?set it to the token that you will sign in with}
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./eoio.yaml:/etc/eoio/eoio.yaml:ro
      - state:/var/lib/eoio
    # target.timeout and 40 s for the last commits.
    stop_grace_period: 45s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/eoio.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/eoio.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/eoio.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/eoio.json:ro

volumes:
  kafka:
  state:
  prometheus:
