# A fleet to try things on: docker compose -f deploy/compose/compose.yaml up --build
# It uses plain HTTP, known passwords and no signing, so its ports are published on loopback only.
name: usher

x-usher: &usher
  build: { context: ../.., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on: [nats]
  environment:
    USHER_INSECURE_HTTP: 'true'
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

services:
  watcher:
    <<: *usher
    command:
      - watcher
      - --id=watcher
      - --listen=0.0.0.0:8444
      - --nats-url=nats://watcher:demoWatcher@nats:4222
      - --manifests=/etc/usher/manifests
    volumes: ['../../examples/policies:/etc/usher/manifests:ro']
  evaluator:
    <<: *usher
    command:
      - evaluator
      - --id=evaluator
      - --listen=0.0.0.0:8443
      - --nats-url=nats://evaluator:demoEvaluator@nats:4222
    ports: ['127.0.0.1:8443:8443']
  dispatcher:
    <<: *usher
    command:
      - dispatcher
      - --id=dispatcher
      - --listen=0.0.0.0:8445
      - --nats-url=nats://dispatcher:demoDispatcher@nats:4222
  sandbox:
    <<: *usher
    command:
      - sandbox
      - --id=sandbox
      - --listen=0.0.0.0:8446
      - --nats-url=nats://sandbox:demoSandbox@nats:4222
  aggregator:
    <<: *usher
    command:
      - aggregator
      - --id=aggregator
      - --listen=0.0.0.0:8447
      - --nats-url=nats://aggregator:demoAggregator@nats:4222
      - --operator-token-file=/etc/usher/operator-token
    volumes: ['./operator-token:/etc/usher/operator-token:ro']
    ports: ['127.0.0.1:8447:8447']

  nats:
    image: nats:2.11-alpine
    command: [--addr=0.0.0.0, --port=4222, --jetstream, --store_dir=/var/lib/nats, --config=/etc/nats/permissions.conf]
    environment:
      NATS_WATCHER_PASSWORD: demoWatcher
      NATS_EVALUATOR_PASSWORD: demoEvaluator
      NATS_DISPATCHER_PASSWORD: demoDispatcher
      NATS_SANDBOX_PASSWORD: demoSandbox
      NATS_AGGREGATOR_PASSWORD: demoAggregator
      NATS_AUDITOR_PASSWORD: demoAuditor
      NATS_OPERATOR_PASSWORD: demoOperator
    volumes: ['../nats/permissions.conf:/etc/nats/permissions.conf:ro', 'nats:/var/lib/nats']
  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ../helm/usher/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ['127.0.0.1:9090:9090']
  jaeger:
    image: jaegertracing/all-in-one:1.62.0
    environment:
      # Jaeger listens on its own loopback by default.
      COLLECTOR_OTLP_HTTP_HOST_PORT: 0.0.0.0:4318
    ports: ['127.0.0.1:16686:16686']

volumes:
  nats:
  prometheus:
