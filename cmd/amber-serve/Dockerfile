# From the repository's root: docker build -f cmd/amber-serve/Dockerfile -t amber-serve .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/amber-serve ./cmd/amber-serve \
    && mkdir -m 1777 /image/tmp

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
EXPOSE 8000 8001
ENTRYPOINT ["/amber-serve"]
CMD ["/models", "--http=:8000", "--grpc=:8001"]
