# The local stack in containers. docs/containers.md says how to use it.
name: joiner

x-joiner: &joiner
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: temporal
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, which the server that only sets the database up does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 5s
      start_period: 2m

  # This image makes the schema and the namespace "default" before it serves.
  temporal:
    image: temporalio/auto-setup:1.29.7
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: temporal
      SKIP_ADD_CUSTOM_SEARCH_ATTRIBUTES: 'true'
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:${JOINER_TEMPORAL_PORT:-7233}:7233']
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default]
      interval: 5s
      start_period: 3m

  temporal-ui:
    image: temporalio/ui:2.52.1
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # Without it some browsers cannot send a signal over plain HTTP.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports: ['127.0.0.1:${JOINER_UI_PORT:-8233}:8080']

  # Kubernetes, the simulated AWS and the simulated kubelets.
  sandbox:
    <<: *joiner
    build: &sandbox-build { context: .., dockerfile: infra/Dockerfile, target: sandbox }
    command:
      - sandbox
      - up
      - --no-worker
      - --temporal=temporal:7233
      - --api-port=${JOINER_API_PORT:-6443}
      - --aws-port=${JOINER_AWS_PORT:-4566}
      # A published port arrives at the container's own address, and never on its loopback.
      - --listen=0.0.0.0
    environment:
      JOINER_SANDBOX_DIR: /state
    volumes: ['state:/state']
    tmpfs: [/tmp]
    # The same numbers on both sides, so that one kubeconfig and one certificate serve here and on the host.
    ports:
      - 127.0.0.1:${JOINER_API_PORT:-6443}:${JOINER_API_PORT:-6443}
      - 127.0.0.1:${JOINER_AWS_PORT:-4566}:${JOINER_AWS_PORT:-4566}
    healthcheck:
      test: [CMD, joiner, sandbox, status]
      interval: 10s
      start_period: 5m
    stop_grace_period: 30s

  # Writes compose.kubeconfig beside this file, for whoever owns this folder, and ends. Only root can do both.
  kubeconfig:
    build: *sandbox-build
    depends_on:
      sandbox: { condition: service_healthy }
    user: '0'
    read_only: true
    network_mode: none
    entrypoint: [sh, -ec]
    command:
      - |
        . /state/env
        umask 077
        rm -f /host/compose.kubeconfig
        kubectl config view --raw --flatten > /host/compose.kubeconfig
        chown --reference=/host /host/compose.kubeconfig
    volumes: ['state:/state:ro', '.:/host']

  # The controller, from the image that a cluster would run. Once killed, it stays down until it is started.
  worker:
    <<: *joiner
    build: { context: .., dockerfile: infra/Dockerfile, target: controller }
    depends_on:
      sandbox: { condition: service_healthy, restart: true }
      temporal: { condition: service_healthy }
    # It shares the sandbox's loopback, on which it finds Kubernetes and AWS, and Kubernetes finds its webhook.
    network_mode: service:sandbox
    command: [run]
    environment:
      CLUSTER_NAME: sandbox
      KUBECONFIG: /state/kubeconfig
      TEMPORAL_ADDRESS: temporal:7233
      AWS_ENDPOINT_URL: http://127.0.0.1:${JOINER_AWS_PORT:-4566}
      AWS_REGION: us-east-1
      AWS_ACCESS_KEY_ID: sandbox
      AWS_SECRET_ACCESS_KEY: sandbox
      AWS_EC2_METADATA_DISABLED: 'true'
      INTERRUPTION_QUEUE: sandbox
      BIND_ADDRESS: 127.0.0.1
      METRICS_PORT: 0
      HEALTH_PROBE_PORT: 0
      WEBHOOK_PORT: 0
      WEBHOOK_HOST: 127.0.0.1
      # Shortened as in any sandbox.
      AWS_REFRESH_INTERVAL: 5s
      SWEEP_INTERVAL: 5s
      MIN_NODE_LIFETIME: 30s
      REGISTRATION_TIMEOUT: 45s
      INITIALIZATION_TIMEOUT: 2m
      REPLACEMENT_TIMEOUT: 45s
      POD_READY_TIMEOUT: 60s
      EC2_READ_LAG: 10s
      OUTAGE_GRACE: 15s
    volumes: ['state:/state:ro']
    stop_grace_period: 30s

volumes:
  postgres:
  state:
