FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY samekind samekind
COPY service service
COPY workers workers
RUN python -m venv /opt/samekind \
    && /opt/samekind/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
RUN useradd --create-home --uid 1000 samekind && install -d -o samekind /data
COPY --from=build /opt/samekind /opt/samekind
ENV PATH=/opt/samekind/bin:$PATH \
    SAMEKIND_DATA_DIR=/data \
    SAMEKIND_HOST=0.0.0.0 \
    XDG_CACHE_HOME=/data/cache
USER 1000
EXPOSE 8765
CMD ["samekind", "serve"]
