# omopmap on CeleryExecutor. docs/operations.md says how to start it.
name: omopmap

x-omopmap: &omopmap
  image: omopmap
  pull_policy: never
  init: true
  entrypoint: [omopmap-entrypoint]
  restart: unless-stopped
  environment: &environment
    AIRFLOW__API__BASE_URL: ${BASE_URL:-http://127.0.0.1:${AIRFLOW_PORT:-8080}}
    AIRFLOW__API__ENABLE_SWAGGER_UI: "False"
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make-secrets}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make-secrets}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make-secrets}@redis:6379/0
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://omopmap:${POSTGRES_PASSWORD:?run make-secrets}@postgres/airflow
    AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make-secrets}
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://omopmap:${POSTGRES_PASSWORD:?run make-secrets}@postgres/airflow
    AIRFLOW__FAB__CACHE_TTL: "2" # The seconds until a removed user is logged out.
    AIRFLOW__FAB__CUSTOM_ROLES: '{"Steward": []}'
    API_SERVER: http://api-server:8080
    # The proxy's address is that of Docker's gateway, which varies. Only loopback is published.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-*}
    # With no value, these are passed on only if they are set.
    AWS_ACCESS_KEY_ID:
    AWS_CA_BUNDLE:
    AWS_DEFAULT_REGION:
    AWS_EC2_METADATA_DISABLED:
    AWS_ENDPOINT_URL:
    AWS_SECRET_ACCESS_KEY:
    OMOPMAP_FILES_URL: ${OMOPMAP_FILES_URL:-}
    OMOPMAP_DATABASE_URL: postgresql+psycopg://omopmap:${POSTGRES_PASSWORD:?run make-secrets}@postgres/omopmap
    OMOPMAP_DOWNLOAD_FROM: ${OMOPMAP_DOWNLOAD_FROM:-}
    OMOPMAP_MLFLOW_URL: &mlflow postgresql+psycopg://omopmap:${POSTGRES_PASSWORD:?run make-secrets}@postgres/mlflow
    OMOPMAP_APPROVAL: ${OMOPMAP_APPROVAL:-}
    OMOPMAP_VOCABULARY: ${OMOPMAP_VOCABULARY:-}
    OMOPMAP_DATA: ${OMOPMAP_DATA:-}
    OMOPMAP_ENCODERS: ${OMOPMAP_ENCODERS:-}
    OMOPMAP_LEXICON: ${OMOPMAP_LEXICON:-}
    OMOPMAP_STEWARDS: ${OMOPMAP_STEWARDS:-}
    OMOPMAP_SECOND_OPINIONS: ${OMOPMAP_SECOND_OPINIONS:-}
    OMOPMAP_CHECK_QUESTIONS: ${OMOPMAP_CHECK_QUESTIONS:-}
    OMOPMAP_TRAINING_STEPS: ${OMOPMAP_TRAINING_STEPS:-}
    OMOPMAP_TRAINING_ROWS: ${OMOPMAP_TRAINING_ROWS:-}
    OMOPMAP_TRAINING_RATE: ${OMOPMAP_TRAINING_RATE:-}
    OMOPMAP_LLM_URL: ${OMOPMAP_LLM_URL:-}
    OMOPMAP_LLM_MODEL: ${OMOPMAP_LLM_MODEL:-}
    OMOPMAP_LLM_KEY: ${OMOPMAP_LLM_KEY:-}
    OMOPMAP_LLM_OPTIONS: ${OMOPMAP_LLM_OPTIONS:-}
    OMOPMAP_LLM_REQUESTS: ${OMOPMAP_LLM_REQUESTS:-}
    OMOPMAP_LLM_SECONDS: ${OMOPMAP_LLM_SECONDS:-}
    OMOPMAP_LLM_TIMEOUT: ${OMOPMAP_LLM_TIMEOUT:-}
    OMOPMAP_LLM_PARALLEL: ${OMOPMAP_LLM_PARALLEL:-}
  volumes:
    - workspace:/workspace
    - logs:/home/omopmap/airflow/logs
    - ${INBOX:-./inbox}:/inbox:ro
    - ${SITE:-./site}:/site:ro
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-check: &check { interval: 30s, timeout: 30s, retries: 5, start_period: 60s }

x-worker-check: &worker-check
  <<: *check
  test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"

services:
  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: omopmap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets}
    configs:
      - { source: databases, target: /docker-entrypoint-initdb.d/databases.sql }
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      interval: 5s
      test: pg_isready --host 127.0.0.1 --username omopmap

  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make-secrets}
    # Read from standard input, so that no process list shows the password.
    command: [bash, -c, 'exec redis-server - <<< "requirepass $$REDISCLI_AUTH"']
    healthcheck:
      <<: *check
      interval: 5s
      test: redis-cli ping | grep -q PONG

  migrate:
    <<: *omopmap
    build: { context: .., dockerfile: docker/Dockerfile }
    pull_policy: build
    restart: "no"
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make-secrets}
    # Airflow shows a plugin's menu entry only to those who can read its list of plugins.
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        airflow roles add-perms Viewer Steward User Op --action can_read --resource Plugins
        airflow users create --username admin --role Admin --password "$$ADMIN_PASSWORD" \
          --firstname Site --lastname Operator --email admin@example.invalid
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *omopmap
    command: airflow api-server --proxy-headers
    ports:
      - 127.0.0.1:${AIRFLOW_PORT:-8080}:8080
    healthcheck:
      <<: *check
      # It asks at the workers' address, so it fails when they would.
      test:
        - CMD
        - omopmap-entrypoint
        - python
        - -c
        - import os, urllib.request as r; r.urlopen(os.environ["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] + "health")

  scheduler:
    <<: *omopmap
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *check
      test: airflow jobs check --job-type SchedulerJob --local

  dag-processor:
    <<: *omopmap
    command: airflow dag-processor
    healthcheck:
      <<: *check
      test: airflow jobs check --job-type DagProcessorJob --local

  triggerer:
    <<: *omopmap
    command: airflow triggerer --skip-serve-logs
    healthcheck:
      <<: *check
      test: airflow jobs check --job-type TriggererJob --local

  cpu-worker:
    <<: *omopmap
    command: airflow celery worker --queues default --concurrency 3 --skip-serve-logs
    depends_on: &api-server
      api-server: { condition: service_healthy }
    healthcheck: *worker-check

  gpu-worker:
    <<: *omopmap
    command: airflow celery worker --queues gpu --concurrency 1 --skip-serve-logs
    depends_on: *api-server
    healthcheck: *worker-check
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  mlflow:
    <<: *omopmap
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 1 --no-serve-artifacts
    environment:
      <<: *environment
      MLFLOW_BACKEND_STORE_URI: *mlflow
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    healthcheck:
      <<: *check
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"

configs:
  databases:
    content: |
      CREATE DATABASE airflow;
      CREATE DATABASE mlflow;

volumes:
  logs:
  postgres:
  workspace:
