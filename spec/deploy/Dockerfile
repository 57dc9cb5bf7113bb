# An image for a host of kind kubernetes. Build it from the root of loop's source:
#
#   docker build -f spec/deploy/Dockerfile -t REGISTRY/loop-agent:1 .
#
# Add your project's own tools to it. It must have the same version of loop as the daemon.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN make build

FROM node:22-bookworm-slim
ARG AGENT=@anthropic-ai/claude-code
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git procps tmux \
 && rm -rf /var/lib/apt/lists/* \
 && npm install --global "$AGENT" \
 && npm cache clean --force
COPY --from=build /src/.bin/loop /usr/local/bin/loop
ENV LANG=C.UTF-8 DISABLE_AUTOUPDATER=1
USER 1000:1000
