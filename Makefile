.DEFAULT_GOAL := build
TOOLS := bin/tools
HELM := go -C test tool helm
CHART := $(CURDIR)/manifests/chart

.PHONY: build
build: ## Put both programs in bin/
	go build -o bin/ ./cmd/...
	cp cmd/kubectl-healthgate/kubectl_complete-healthgate bin/

VERSION ?= $(shell sed -n 's/^appVersion: //p' "$(CHART)/Chart.yaml")
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= $(CURDIR)/dist
DOWNLOAD_URL ?= https://downloads.example/healthgate/$(VERSION)

# Without SOURCE_DATE_EPOCH, Helm would pack the times of the chart's files, and no two checkouts would agree.
.PHONY: dist
dist: ## Put the archives, the chart, the image, an SBOM, a krew manifest and their checksums in dist/
	rm -f "$(DIST)"/healthgate[-_]*
	SOURCE_DATE_EPOCH=0 $(HELM) package "$(CHART)" --version "$(VERSION:v%=%)" --app-version "$(VERSION)" --destination "$(DIST)"
	go -C tools run ./dist -out "$(DIST)" -version "$(VERSION)" -platforms "$(PLATFORMS)" -download-url "$(DOWNLOAD_URL)"

.PHONY: demo sandbox landscape
demo: ## Start the sandbox and play a short story on it
	@echo "Building the demo. The first time, Go fetches and compiles its libraries, which takes a few minutes."
	@go -C test build -o ../.sandbox/bin/demo ./demo
	@exec .sandbox/bin/demo

sandbox: ## Run real Kubernetes and Gardener with healthgate until Ctrl-C
	@echo "Building the sandbox. The first time, Go fetches and compiles its libraries, which takes a few minutes."
	@go -C test build -o ../.sandbox/bin/sandbox ./sandbox/cmd/sandbox
	@exec .sandbox/bin/sandbox

landscape: ## Run a garden and two seeds, each with its own healthgate, until Ctrl-C
	@echo "Building the landscape. The first time, Go fetches and compiles its libraries, which takes a few minutes."
	@go -C test build -o ../.sandbox/bin/sandbox ./sandbox/cmd/sandbox
	@exec .sandbox/bin/sandbox -landscape

.PHONY: test test-unit test-e2e test-long
test: test-unit test-e2e ## Run all tests but the long ones

test-unit:
	go test -race ./...
	go -C tools test ./...
	go -C test test ./formats ./gardenlet ./sandbox

test-e2e:
	go -C test test -count=1 -timeout=60m -v ./e2e

# A build tag can only add files, so -run has to leave out the tests of the others.
LONG_TESTS = $(shell grep -l '^//go:build long' test/e2e/*_test.go | xargs sed -n 's/^func \(Test[[:alnum:]_]*\).*/\1/p' | paste -sd '|' -)

test-long: ## Run the end-to-end tests in files with the build tag "long"
	go -C test test -tags long -count=1 -timeout=90m -v ./e2e -run '^($(or $(LONG_TESTS),$(error no test has the build tag "long")))$$'

FUZZTIME ?= 5m

.PHONY: fuzz
fuzz: ## Fuzz the readers of payloads, AdmissionReviews, stamps, histories and reports
	go test ./internal/configuration -run '^$$' -fuzz FuzzAlign -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/guard/managedresource -run '^$$' -fuzz FuzzPayload -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/documents -run '^$$' -fuzz FuzzWithout -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./managedresources -run '^$$' -fuzz FuzzBrotli -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./webhooks -run '^$$' -fuzz FuzzReview -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./webhooks -run '^$$' -fuzz FuzzStoredRecords -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/report -run '^$$' -fuzz FuzzRecord -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/controller/landscape -run '^$$' -fuzz FuzzSeedReport -fuzztime $(FUZZTIME) -fuzzminimizetime 10x

.PHONY: bench bench-releases
bench: ## Measure what the gate costs, and write bin/bench.json
	go -C test run ./bench $(BENCHFLAGS)

bench-releases: ## Roll broken and good releases through 10,000 simulated clusters, and 250 on the sandbox
	go -C test run ./simulation
	go -C test test -tags long -count=1 -timeout=90m -v ./e2e -run TestFleet -parallel=1 -fleet=250

.PHONY: lint vet
lint: $(TOOLS)/golangci-lint ## Lint all code
	$(TOOLS)/golangci-lint run ./...
	cd test && ../$(TOOLS)/golangci-lint run ./...
	cd test/sandbox/machines && ../../../$(TOOLS)/golangci-lint run ./...
	cd tools && ../$(TOOLS)/golangci-lint run ./...

vet:
	go vet ./...
	go -C test vet ./...
	go -C test vet -tags long ./e2e ./sandbox
	go -C test/sandbox/machines vet ./...
	go -C tools vet ./...

PLAIN_YAML = { echo '\# Generated from the chart by "make generate".' && \
	$(HELM) template healthgate "$(CHART)" --namespace healthgate-system --set createNamespace=true --no-hooks; }

# These tests own the golden messages, the rule IDs in the API, and the manual's tables of rules, flags and metrics.
GENERATORS = go test -p 1 ./internal/guard/registry ./internal/metrics ./cmd/webhook ./internal/cli -run 'Generated|Cases'

# One run over both would take the stamp's type Release for a second version of the kind.
API_PACKAGES := api/v1alpha1 api/releases/v1alpha1

.PHONY: generate verify
generate: $(TOOLS)/controller-gen ## Write the generated files
	$(GENERATORS) -update
	for api in $(API_PACKAGES); do $(TOOLS)/controller-gen object crd paths=./$$api output:crd:dir=manifests/chart/crds || exit; done
	$(PLAIN_YAML) > manifests/healthgate.yaml

verify: $(TOOLS)/controller-gen ## Fail if a generated file or a go.mod is stale, or a released name is gone
	$(GENERATORS)
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	(for api in $(API_PACKAGES); do \
		$(TOOLS)/controller-gen object crd paths=./$$api output:crd:dir="$$fresh/crds" output:object:dir="$$fresh" && \
		diff -u $$api/zz_generated.deepcopy.go "$$fresh/zz_generated.deepcopy.go" || exit; \
	done) && \
	$(PLAIN_YAML) | diff -u manifests/healthgate.yaml - && diff -ru manifests/chart/crds "$$fresh/crds" || \
	{ echo "Generated files are stale. Run: make generate"; exit 1; }
	go -C tools run ./compat
	go mod tidy -diff
	go -C test mod tidy -diff
	go -C tools mod tidy -diff
	go -C test/bench/gatekeeper mod tidy -diff
	go -C test/sandbox/machines mod tidy -diff

$(TOOLS)/golangci-lint $(TOOLS)/controller-gen: tools/go.mod tools/go.sum
	go -C tools build -o ../$(TOOLS)/ tool
	@touch $(TOOLS)/*

.PHONY: help
help: ## List the targets
	@grep -E '^[a-z0-9-]+:.*##' Makefile | sed -E 's/:.*## /\t/' | expand -t 12
