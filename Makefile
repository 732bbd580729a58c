VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# Programs that no system package provides. Root's are kept outside its home,
# because Postgres runs as another user and must be able to read its own files.
ifeq ($(shell id -u),0)
TOOLS ?= /var/cache/feedline-tools
else
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/feedline-tools
endif

LINT_VERSION := v2.16.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
TAGS := soak,scale
SCALE_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build (.* )?scale' .)))

export VERSION

.PHONY: help run build install dist test test-scale test-versions soak bench lint generate check-generated stores clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

run: $(if $(DATABASE_URL),,stores) ## Run the server, with private stores unless DATABASE_URL and REDIS_URL are set
	@scripts/build.sh bin feedline-server
	@exec bin/feedline-server $(ARGS)

build: ## Build feedline-server, feedline-backfill and feedctl into bin/
	@scripts/build.sh bin

install: build ## Install the three programs into PREFIX/bin (/usr/local/bin)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/feedline-server bin/feedline-backfill bin/feedctl "$(DESTDIR)$(PREFIX)/bin"

dist: ## Build release archives and their checksums into dist/
	@scripts/dist.sh $(PLATFORMS)

test: ## Run the tests against real Postgres and Redis, with the race detector
	@scripts/need.sh postgres redis cc
	go test -race -timeout 30m $(ARGS) ./...

test-scale: ## Test clusters, replicas, proxies, the console and the deployment files
	@scripts/need.sh postgres redis pgbouncer haproxy varnish xkey promtool chromium compose
	@scripts/conda.sh "$(TOOLS)/kustomize-5" kustomize=5
	PATH="$(TOOLS)/kustomize-5/bin:$$PATH:/usr/sbin" go test -tags scale -count 1 -p 1 -timeout 40m $(ARGS) $(SCALE_PACKAGES)

test-versions: stores ## Run the tests on Postgres 18 with Redis 8, then on Valkey
	@scripts/conda.sh "$(TOOLS)/postgres-18-redis-8" postgresql=18 redis-server=8
	@scripts/conda.sh "$(TOOLS)/valkey-9" valkey-server=9
	export PATH="$(TOOLS)/postgres-18-redis-8/bin:$$PATH"; postgres --version && redis-server --version && go test -count 1 -timeout 30m $(ARGS) ./...
	export PATH="$(TOOLS)/valkey-9/bin:$$PATH"; valkey-server --version && go test -count 1 -timeout 30m $(ARGS) ./...

soak: stores ## Run the long test under load and faults
	go test -tags soak -count 1 -timeout 3h -v ./test/soak $(ARGS)

bench: stores ## Run the benchmark; pass flags in ARGS
	go run ./cmd/bench $(ARGS)

lint: $(LINT) ## Run golangci-lint and go vet on all code
	"$(LINT)" run --build-tags $(TAGS) ./...
	go vet -tags $(TAGS) ./...
	GOOS=darwin go vet ./internal/local

generate: ## Regenerate the generated code
	go generate ./...

check-generated: ## Fail if generating changes any file
	@scripts/check-generated.sh

stores: ## Install the Postgres and Redis programs if they are missing
	@scripts/need.sh postgres redis

clean: ## Remove bin/ and dist/; the data folder stays
	rm -rf bin dist

$(LINT):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
