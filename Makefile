GO ?= go
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

# The packages that link the Temporal server are tested through the binary. Under
# the race detector they would take another ten minutes to compile.
LIBRARY = $(shell $(GO) list ./... | grep -v -e '/local$$' -e '/cmd/perdure$$')
WITH_BINARY = PERDURE_BINARY="$(CURDIR)/bin/perdure"
# Where tests note what they lack, such as a browser.
SKIPPED = "$(CURDIR)/bin/skipped.txt"
# The race detector needs a C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

.PHONY: help build demo test test-cluster test-upgrade check-newest lint bench soak long fixtures

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

build: ## Write bin/perdure
	@test -x bin/perdure || echo "The first build compiles the Temporal server and takes some minutes." >&2
	$(GO) build -o bin/perdure ./cmd/perdure

demo: build ## Watch the payment reviewer pay exactly once while things go wrong
	@bin/perdure demo

test: build ## Run the tests against the real server
	@test -n "$(RACE)" || echo "Skipping the race detector: it needs a C compiler."
	@test -d ../shared/streams || echo "Skipping the recorded provider streams: ../shared/streams is absent."
	@: > $(SKIPPED)
	@$(WITH_BINARY) PERDURE_SKIPPED=$(SKIPPED) GORACE=atexit_sleep_ms=0 $(GO) test $(RACE) -vet=off -count=1 -p 2 -timeout 30m $(LIBRARY)
	@sort -u $(SKIPPED)

# Each can be narrowed, as in: make test-cluster CLUSTERS=stock RUN=Rollover
CLUSTERS = postgres stock
RUN = .

test-cluster: build ## Run the behaviour suite on PostgreSQL and on a stock Temporal, with S3, NATS and three workers
	$(GO) build -o bin/servers ./tests/cmd/servers
	for cluster in $(CLUSTERS); do \
		$(WITH_BINARY) PERDURE_SERVERS="$(CURDIR)/bin/servers" $(GO) test -C tests/behaviour -timeout 20m -run '$(RUN)' -cluster $$cluster || exit; \
	done

# The commit of the latest release.
RELEASED = 1423f62

bin/perdure-$(RELEASED):
	source=$$(mktemp -d) && git archive $(RELEASED) | tar -x -C $$source && $(GO) build -C $$source -o "$(CURDIR)/$@" ./cmd/perdure; status=$$?; rm -rf $$source; exit $$status

test-upgrade: build bin/perdure-$(RELEASED) ## Run a rolling upgrade from the latest release, and a rollback to it
	$(WITH_BINARY) $(GO) test -v -count=1 -timeout 20m ./tests/upgrade -released "$(CURDIR)/bin/perdure-$(RELEASED)"

check-newest: ## Build all that does not link the server against the newest Temporal SDK and OpenTelemetry
	mkdir -p bin && cp go.mod bin/newest.mod && cp go.sum bin/newest.sum
	$(GO) get -modfile bin/newest.mod go.temporal.io/sdk@latest go.temporal.io/sdk/contrib/envconfig@latest go.opentelemetry.io/otel@latest
	$(GO) build -modfile bin/newest.mod -mod mod $(filter-out $(shell $(GO) list ./models ./tests/... ./cmd/... ./local/...),$(LIBRARY))

lint: ## Run go vet, golangci-lint and Temporal's workflowcheck
	$(GO) mod tidy -diff
	$(GO) vet ./...
	$(GO) run $(GOLANGCI_LINT) run ./...
	$(GO) run $(WORKFLOWCHECK) -config .workflowcheck.yaml ./workflows ./worker

BENCH = $(WITH_BINARY) $(GO) test -run '^$$' -timeout 30m ./tests/bench

bench: build ## Set turns beside Temporal's floor and the flat design, on the same server
	$(BENCH) -bench 'Turn|FirstDelta|Interrupt|Readers' -benchtime 100x
	$(BENCH) -bench Throughput -benchtime 5x
	$(BENCH) -bench History -benchtime 1x

# A failed run prints its seed: make soak SEED=123
SEED = 0

soak: build ## Run 2,000 turns in 50 sessions through 200 kills; make test has a short form
	$(WITH_BINARY) $(GO) test -v -count=1 -timeout 90m ./tests/soak -soak.full -soak.seed $(SEED)

# For a quicker look: make long PERCENT=10 RUN=OldSession
PERCENT = 100

long: build ## Run a session of 5,000 turns, a turn of 10,000 steps, 10,000 sessions and more
	$(WITH_BINARY) $(GO) test -v -count=1 -timeout 3h -run '$(RUN)' ./tests/long -long.percent $(PERCENT)

fixtures: build ## Record the histories and the data folder that tests/replay keeps for this version
	$(WITH_BINARY) $(GO) test -count=1 -parallel 16 -run '^TestRecord$$' ./tests/replay -record
	$(WITH_BINARY) $(GO) test -count=1 ./tests/replay

.PHONY: dist check-api record-api

# For one platform: make dist PLATFORMS=linux/amd64
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

dist: ## Write an archive of the binary for each platform, and their checksums, to dist/
	$(GO) run ./internal/release/dist -go $(GO) $(PLATFORMS)

check-api: ## Fail if the public API has lost or changed anything that api.txt lists
	$(GO) run ./internal/release/api -go $(GO)

record-api: ## Write the public API as it is now to api.txt
	$(GO) run ./internal/release/api -go $(GO) -record
