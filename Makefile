GO ?= go
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

# These leave out 450 packages that the Temporal server links and Perdure never
# uses: a Kubernetes client, and Google Cloud Storage's gRPC transport.
TAGS = release,disable_grpc_modules
export GO
export GOFLAGS := $(shell $(GO) env GOFLAGS) -tags=$(TAGS)

# The packages that link the Temporal server are tested through the binary. Under
# the race detector they would take another ten minutes to compile.
LIBRARY = $(shell $(GO) list ./... | grep -v -e '/local$$' -e '/cmd/perdure$$')
WITH_BINARY = PERDURE_BINARY="$(CURDIR)/bin/perdure"
# Where tests note what they lack, such as a browser.
SKIPPED = "$(CURDIR)/bin/skipped.txt"
# The race detector needs a C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
TEST = $(WITH_BINARY) PERDURE_SKIPPED=$(SKIPPED) GORACE=atexit_sleep_ms=0 $(GO) test
TEST_FLAGS = $(RACE) -vet=off -count=1 -p 2 -timeout 30m
# The suites in tests/ are a module of their own.
SUITE = $(WITH_BINARY) $(GO) test -C tests

.PHONY: help build demo test test-fast simulate test-cluster test-clients test-live test-conformance node-modules test-upgrade check-newest lint servers bench bench-quick bench-cluster bench-peer soak long fixtures prices dist check-api

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

build: ## Write bin/perdure
	@scripts/build -ldflags='-s -w' -o bin/perdure ./cmd/perdure

demo: build ## Watch the payment reviewer pay exactly once while things go wrong
	@bin/perdure demo

test: build ## Run the tests against the real server
	@test -n "$(RACE)" || echo "Skipping the race detector: it needs a C compiler."
	@test -d ../shared/streams || echo "Skipping the recorded provider streams: ../shared/streams is absent."
	@: > $(SKIPPED)
	@$(TEST) $(TEST_FLAGS) $(LIBRARY)
	@$(TEST) -C tests $(TEST_FLAGS) ./...
	@sort -u $(SKIPPED)

test-fast: ## Run the tests that need no server and no browser
	@$(GO) test -vet=off $(LIBRARY)
	@$(GO) test -C tests -vet=off ./machines ./rules ./soak/check

# With 0, a run draws its seed and prints it. To repeat one: make simulate SEED=123
SEED = 0
CHECKS = 2000

simulate: ## Search the session and turn machines for a fault, from a random seed
	$(GO) test -C tests/machines -timeout 1h -rapid.seed $(SEED) -rapid.checks $(CHECKS)

# Each can be narrowed, as in: make test-cluster CLUSTERS=stock RUN=Rollover
CLUSTERS = postgres stock
RUN = .

servers:
	$(GO) build -C tests -ldflags='-s -w' -o ../bin/servers ./cmd/servers

test-cluster: build servers ## Run the behaviour suite on PostgreSQL and on a stock Temporal, with S3, NATS and three workers
	for cluster in $(CLUSTERS); do \
		$(WITH_BINARY) PERDURE_SERVERS="$(CURDIR)/bin/servers" $(GO) test -C tests/behaviour -timeout 20m -run '$(RUN)' -cluster $$cluster || exit; \
	done

# Python's tools are kept outside the checkout, where they outlast a clean one.
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/perdure
PYTHON_TOOLS = $(CACHE)/python/bin
PIP_INSTALL = test -x $(PYTHON_TOOLS)/pip || python3 -m venv $(CACHE)/python; $(PYTHON_TOOLS)/pip install -q --disable-pip-version-check

node-modules: ## Install what the tests of the AG-UI, AI SDK and TypeScript clients need; this needs npm
	for folder in tests/gateway/testdata/agui examples/use-chat clients/typescript; do \
		npm ci --prefix $$folder --loglevel error --prefer-offline --ignore-scripts --no-audit --no-fund || exit; \
	done

test-clients: build ## Lint the TypeScript and Python clients, and test their packages; this needs Python, and node-modules first
	npm run -s check --prefix clients/typescript
	npm run -s check --prefix examples/use-chat
	$(PIP_INSTALL) -r clients/python/requirements-dev.txt
	export PATH="$(PYTHON_TOOLS):$$PATH" && ruff check . && ruff format --check . && cd clients/python && datamodel-codegen --check && mypy
	$(SUITE) -count=1 -timeout 10m ./clients -python $(PYTHON_TOOLS)/python

LIVE_MODEL = HuggingFaceTB/SmolLM2-135M-Instruct
LIVE_WEIGHTS = $(CACHE)/$(notdir $(LIVE_MODEL)).gguf
CONDA_CREATE = micromamba create -y -q --override-channels -c conda-forge -p

$(LIVE_WEIGHTS):
	$(PIP_INSTALL) gguf huggingface_hub safetensors
	$(PYTHON_TOOLS)/python tests/live/gguf_model.py $(LIVE_MODEL) $@.draft && mv $@.draft $@

test-live: build $(LIVE_WEIGHTS) ## Meet a real model behind llama.cpp, and each provider whose key is set; this needs Python and micromamba
	test -d $(CACHE)/llama || $(CONDA_CREATE) $(CACHE)/llama 'llama.cpp=*=cpu*'
	PATH="$$PATH:$(CACHE)/llama/bin" CI=true $(SUITE) -v -count=1 -timeout 60m -run '$(RUN)' ./live -model $(LIVE_WEIGHTS)

test-conformance: build ## Run MCP's conformance suite on our client, and Schemathesis on the gateway; this needs Python and micromamba
	test -d $(CACHE)/node || $(CONDA_CREATE) $(CACHE)/node nodejs=24
	$(PIP_INSTALL) schemathesis==4.32.5
	export PATH="$(CACHE)/node/bin:$(CACHE)/conformance/node_modules/.bin:$(PYTHON_TOOLS):$$PATH" && \
		npm install --prefix $(CACHE)/conformance --loglevel error --ignore-scripts --no-audit --no-fund --save-exact @modelcontextprotocol/conformance@0.1.16 && \
		CI=true $(SUITE) -v -count=1 -timeout 30m -run '$(RUN)' ./conformance -conformance

# The commit of the latest release.
RELEASED = 1423f62

bin/perdure-$(RELEASED):
	source=$$(mktemp -d) && git archive $(RELEASED) | tar -x -C $$source && $(GO) build -C $$source -o "$(CURDIR)/$@" ./cmd/perdure; status=$$?; rm -rf $$source; exit $$status

test-upgrade: build bin/perdure-$(RELEASED) ## Run a rolling upgrade from the latest release, and a rollback to it
	$(SUITE) -v -count=1 -timeout 20m ./upgrade -released "$(CURDIR)/bin/perdure-$(RELEASED)"

check-newest: ## Build all that does not link the server against the newest Temporal SDK and OpenTelemetry
	mkdir -p bin && cp go.mod bin/newest.mod && cp go.sum bin/newest.sum
	$(GO) get -modfile bin/newest.mod go.temporal.io/sdk@latest go.temporal.io/sdk/contrib/envconfig@latest go.opentelemetry.io/otel@latest
	$(GO) build -modfile bin/newest.mod -mod mod $(filter-out $(shell $(GO) list ./models ./cmd/... ./local/...),$(LIBRARY))

lint: ## Run go vet, golangci-lint and Temporal's workflowcheck
	for module in . tests; do \
		(cd $$module && $(GO) mod tidy -diff && $(GO) vet ./... && $(GO) run $(GOLANGCI_LINT) run ./...) || exit; \
	done
	$(GO) run $(WORKFLOWCHECK) -config .workflowcheck.yaml ./workflows ./worker

BENCH = PERDURE_SERVERS="$(CURDIR)/bin/servers" $(SUITE) -v -run '^$$' -timeout 60m ./bench

bench: build ## Set turns beside Temporal's floor and the flat design, on the same server
	$(BENCH) -bench 'Turn|FirstDelta|Interrupt|Readers' -benchtime 100x
	$(BENCH) -bench Lone -benchtime 40x
	$(BENCH) -bench Throughput -benchtime 5x
	$(BENCH) -bench History -benchtime 1x

bench-quick: build ## Measure the four main ratios in under three minutes, and end with them as JSON
	@$(GO) test -C tests -vet=off -c -o ../bin/bench ./bench
	@$(WITH_BINARY) bin/bench -bench.quick

bench-cluster: build servers ## Set turns beside the floor on PostgreSQL, with S3, NATS, two workers and two gateways
	$(BENCH) -bench Cluster/tool -benchtime 50x
	$(BENCH) -bench Cluster/throughput -benchtime 3x

bench-peer: build servers ## Set Perdure beside the same agent loop on DBOS, on one PostgreSQL
	$(BENCH) -bench PeerLatency -benchtime 50x
	$(BENCH) -bench 'PeerRate|PeerRecovery' -benchtime 3x
	$(BENCH) -bench 'PeerAge|PeerWaiting' -benchtime 1x

FORMS = sqlite postgres

soak: build servers ## Run over 1,100 turns through 2,035 kills, on SQLite and on a cluster; make test has a short form
	for form in $(FORMS); do \
		PERDURE_SERVERS="$(CURDIR)/bin/servers" $(SUITE) -v -count=1 -timeout 90m ./soak -soak.form $$form -soak.seed $(SEED) || exit; \
	done

# For a quicker look: make long PERCENT=10 RUN=OldSession
PERCENT = 100

long: build ## Run a session of 5,000 turns, a turn of 10,000 steps, 10,000 sessions and more
	$(SUITE) -v -count=1 -timeout 3h -run '$(RUN)' ./long -long.percent $(PERCENT)

fixtures: build ## Record the histories and the data folder that tests/replay keeps for this version
	$(SUITE) -count=1 -parallel 16 -run '^TestRecord$$' ./replay -record
	$(SUITE) -count=1 ./replay

prices: ## Take the prices and context windows of models from the newest genai-prices; this needs Python
	$(PIP_INSTALL) --upgrade genai-prices
	$(PYTHON_TOOLS)/python scripts/prices.py > bin/prices.jsonl && mv bin/prices.jsonl internal/base/prices/prices.jsonl

# For one platform: make dist PLATFORMS=linux/amd64
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

dist: ## Write an archive of the binary for each platform, and their checksums, to dist/
	@command -v goreleaser >/dev/null || { echo "This needs GoReleaser 2: see https://goreleaser.com/install" >&2; exit 1; }
	sed "s/\[PLATFORMS]/[$$(echo $(PLATFORMS) | tr '/ ' '_,')]/" .goreleaser.yaml | goreleaser release --config - --snapshot --clean --timeout 3h --parallelism 1

check-api: ## Fail if the public API has a break since the latest release that api-breaks.txt does not list
	scripts/check-api $(RELEASED)
