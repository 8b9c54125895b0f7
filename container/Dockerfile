# An always-on mdmem that syncs and serves. Build it from the top of the checkout:
#   docker build -f container/Dockerfile -t mdmem .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY . /source
# Such as [documents,llm].
ARG EXTRAS=
RUN python3 -m venv /opt/mdmem && /opt/mdmem/bin/pip install --no-cache-dir "/source${EXTRAS}"

FROM system
COPY --from=build /opt/mdmem /opt/mdmem
COPY --chmod=755 container/start.sh /usr/local/bin/start-mdmem
RUN useradd --uid 1000 --home-dir /data --no-create-home mdmem \
    && install -d -o mdmem -g mdmem -m 700 /data /data/.ssh
ENV PATH=/opt/mdmem/bin:$PATH HOME=/data MDMEM_VAULT=/data/notes
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 6336
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m CMD ["start-mdmem", "--check"]
ENTRYPOINT ["tini", "--"]
CMD ["start-mdmem"]
