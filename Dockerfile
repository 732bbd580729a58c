FROM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN scripts/build.sh /out && mkdir -p -m 1777 /skeleton/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# feedctl import sets rows aside in /tmp.
COPY --from=build /skeleton/ /
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin FEEDLINE_ADDR=0.0.0.0:8080
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=1m CMD ["feedline-server", "--health"]
CMD ["feedline-server"]
