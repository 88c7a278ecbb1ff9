FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /packages/*.deb \
    && rm -rf /var/lib/apt/lists \
    && useradd --system --uid 999 --home-dir /data smew \
    && install -d -o smew -m 700 /data
USER 999
WORKDIR /data
VOLUME /data
EXPOSE 4317 4318 13309 15432
ENTRYPOINT ["smew"]
# A container's loopback cannot be published, so it listens on every address. Clients still need the token.
CMD ["serve", "--http", "0.0.0.0", "--grpc", "0.0.0.0", "--postgres", "0.0.0.0", "--mysql", "0.0.0.0"]
