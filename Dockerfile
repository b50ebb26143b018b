FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY samekind samekind
COPY service service
COPY workers workers
# hadolint ignore=DL3013
RUN python -m venv /opt/samekind \
    && /opt/samekind/bin/pip install --no-cache-dir --constraint constraints.txt ".[kubernetes]"

FROM python:3.11-slim
COPY --from=build /opt/samekind /opt/samekind
# KubeRay's probes may call wget, and it may start Ray from a login shell, which resets PATH.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /opt/samekind/bin/samekind /opt/samekind/bin/ray /usr/local/bin/ \
    && useradd --create-home --uid 1000 samekind \
    && install -d -o samekind /data
ENV PATH=/opt/samekind/bin:$PATH \
    SAMEKIND_DATA_DIR=/data \
    SAMEKIND_HOST=0.0.0.0 \
    XDG_CACHE_HOME=/data/cache
USER 1000
EXPOSE 8765
CMD ["samekind", "serve"]
