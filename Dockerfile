FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/threadhand UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src
# Dependencies first, so that a change to the source does not reinstall them.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra otel --no-install-project
COPY README.md LICENSE ./
COPY bot bot
COPY config config
COPY migrations migrations
RUN uv sync --locked --no-dev --extra otel --no-editable

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home --home-dir /app threadhand \
    && install --directory --owner threadhand --group threadhand --mode 700 /app/data
COPY --from=build /opt/threadhand /opt/threadhand
ENV PATH=/opt/threadhand/bin:$PATH
USER 10001
# Mount the config at /app/threadhand.toml. Its default data_dir is then the volume.
WORKDIR /app
VOLUME /app/data
# Asks /readyz, if the config has [http].
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s CMD ["python", "-m", "bot.cli.probe"]
ENTRYPOINT ["threadhand"]
CMD ["run"]
