# From the repository's root:
#   docker build -f infra/Dockerfile -t joiner .
# Debian and not Alpine, because Temporal's native library needs glibc.
FROM node:24.16.0-bookworm-slim AS node

FROM node AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# Packing builds, and leaves it to package.json to say which files ship.
RUN npm pack \
  && npm prune --omit=dev --ignore-scripts \
  && mkdir package \
  && tar --extract --file joiner-*.tgz --directory package --strip-components 1 \
  && mv node_modules package/

FROM node AS base
# Temporal's client takes its certificate authorities from the system, and the slim image has none.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && groupadd --gid 65532 joiner \
  && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /nonexistent joiner
COPY --from=build /source/package /opt/joiner
RUN ln -s /opt/joiner/dist/cli/main.js /usr/local/bin/joiner
# glibc would otherwise keep freed memory for each thread, and keep large buffers once it has freed one.
ENV MALLOC_ARENA_MAX=2 MALLOC_MMAP_THRESHOLD_=131072
ENTRYPOINT ["joiner"]

# Joiner with etcd, Kubernetes and their clients, for compose.yaml. It writes to /state and /tmp.
FROM base AS sandbox
COPY --from=mambaorg/micromamba:2.3.3 /bin/micromamba /usr/local/bin/micromamba
ENV XDG_CACHE_HOME=/opt/cache
RUN MAMBA_ROOT_PREFIX=/tmp/mamba joiner sandbox install \
  && rm -rf /tmp/mamba \
  && install --directory --owner 65532 --group 65532 /state
USER 65532:65532
CMD ["sandbox", "up", "--dir", "/state"]

# The last target is the default. The controller writes no file.
FROM base AS controller
USER 65532:65532
CMD ["run"]
