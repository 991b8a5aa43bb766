# From the repository's root: docker build -f deploy/Dockerfile --build-arg VERSION=v1.0.0 -t eoio:v1.0.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.releaseVersion=$VERSION" -o /image/usr/local/bin/eoio ./cmd/eoio
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -D -m 644 LICENSE /image/usr/share/doc/eoio/LICENSE \
 && install -d /image/etc/eoio /image/var/lib \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 -o 65532 -g 65532 /image/var/lib/eoio \
 && echo 'eoio:x:65532:65532::/var/lib/eoio:/sbin/nologin' >/image/etc/passwd

FROM scratch
LABEL org.opencontainers.image.title=eoio org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /image/ /
ENV PATH=/usr/local/bin
USER 65532:65532
# Every command finds a mounted eoio.yaml here without --config.
WORKDIR /etc/eoio
VOLUME /var/lib/eoio
EXPOSE 8080 9090
ENTRYPOINT ["eoio"]
CMD ["run"]
