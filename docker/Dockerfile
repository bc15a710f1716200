# One image for every role. PyPI's torch brings CUDA with it, and runs on a CPU where there is no GPU.
FROM python:3.11-slim-bookworm

ENV PATH=/opt/omopmap/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

COPY requirements.txt /src/
RUN python -m venv /opt/omopmap \
 && pip install torch==2.13.0 -r /src/requirements.txt

COPY . /src
RUN pip install --no-deps /src && pip check \
 && install /src/docker/omopmap-entrypoint /opt/omopmap/bin/

# New volumes take their owner from these folders.
RUN useradd --create-home --uid 50000 omopmap \
 && install -d -o omopmap /workspace /inbox /home/omopmap/airflow /home/omopmap/airflow/logs
USER omopmap
WORKDIR /home/omopmap

ENV OMOPMAP_HOME=/workspace \
    OMOPMAP_INBOX=/inbox \
    OMOPMAP_CACHE=/workspace/cache \
    HF_HOME=/workspace/huggingface \
    AIRFLOW_HOME=/home/omopmap/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/omopmap/lib/python3.11/site-packages/omopmap_dags \
    DO_NOT_TRACK=1 \
    GX_ANALYTICS_ENABLED=false \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    ORT_DISABLE_TELEMETRY=1
