VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X mooring.dev/mooring/version.stamp=$(VERSION)
# The tests that `make test` leaves out.
TAGS := release,e2e,browser

# For example: make test PACKAGES=./hub/... TEST_FLAGS=-race
PACKAGES ?= ./...
TEST_FLAGS ?=
# For example: make bench BENCH_FLAGS='-clusters 3 -objects 500'
BENCH_FLAGS ?=
# For example: make chaos CHAOS_FLAGS='-seed 41 -seeds 1 -repeat 10'
CHAOS_FLAGS ?=
SOAK ?= 20m
# For each fuzz target.
FUZZTIME ?= 15s
# For example: make images REGISTRY=registry.example.com/platform VERSION=v0.1.0
REGISTRY ?=
PLATFORMS ?= linux/amd64,linux/arm64
DIST ?= dist
# For example: make e2e E2E_FLAGS='-ginkgo.focus=Drift -keep'
E2E_FLAGS ?=
RELEASE_FLAGS = -version '$(VERSION)' -platforms '$(PLATFORMS)' -out '$(DIST)'

# Tells test/sandbox where the control plane, the Helm CLI and our own binaries are.
SANDBOX = assets=$$(hack/tool control-plane) && helm=$$(hack/tool helm) && \
	export KUBEBUILDER_ASSETS="$$assets" MOORING_HELM="$$helm" MOORING_BIN_DIR="$(CURDIR)/bin" &&

.PHONY: build generate generate-api check-generated lint lint-workflows test test-browser test-release e2e e2e-airgapped e2e-images vet images dist demo bench chaos soak fuzz clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/mooring-hub ./cmd/mooring-agent ./cmd/mooring

generate: generate-api
	go run ./hack/docs

generate-api:
	gen=$$(hack/tool controller-gen) && \
	"$$gen" object crd paths=./api/... output:crd:artifacts:config=manifests/crds
	hack/generate-manifests

check-generated:
	hack/check-generated

vet:
	go vet -tags $(TAGS) $(PACKAGES)

# The linter's cache remembers absolute paths, so checkouts cannot share one.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.lint-cache
lint:
	lint=$$(hack/tool golangci-lint) && "$$lint" run --build-tags $(TAGS) $(PACKAGES)

lint-workflows:
	lint=$$(hack/tool actionlint) && "$$lint" .github/workflows/*.yaml

# One package at a time, as several of them start control planes.
test: build
	$(SANDBOX) go test -p 1 -timeout 45m $(TEST_FLAGS) $(PACKAGES)

# Apart from `test`, as it needs Chromium: on PATH, or named by MOORING_CHROMIUM.
test-browser: build
	$(SANDBOX) go test -count 1 -timeout 20m -tags browser $(TEST_FLAGS) ./test/browser

# Apart from `test`, as release builds share no compiled package with the others.
test-release:
	$(SANDBOX) go test -count 1 -timeout 60m -tags release -run '^TestRelease' $(TEST_FLAGS) ./test/packaging

# Two versions, for the upgrade. Each has its own folder, in which Go finds that there is nothing to link again.
E2E_IMAGES = go run ./hack/release images -platforms linux/$$(go env GOARCH)
e2e-images:
	$(E2E_IMAGES) -version old -out bin/e2e/old -programs mooring-hub,mooring-agent,test/e2e/sample
	$(E2E_IMAGES) -version new -out bin/e2e/new

e2e-airgapped: E2E_EXEC = -exec '"$(CURDIR)/test/e2e/airgap/run"'
e2e e2e-airgapped: e2e-images
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/mooring
	$(SANDBOX) go test -count 1 -v -timeout 40m -tags e2e $(E2E_EXEC) ./test/e2e -ginkgo.v -ginkgo.timeout 30m $(E2E_FLAGS)

images:
	go run ./hack/release images $(RELEASE_FLAGS) -registry '$(REGISTRY)'

dist:
	go run ./hack/release dist $(RELEASE_FLAGS)

# Not `go run`, which reports Ctrl-C as a failure.
demo: build
	go build -o .tools/demo ./test/demo
	@$(SANDBOX) exec .tools/demo

bench: build
	go build -o .tools/bench ./test/bench
	@$(SANDBOX) exec .tools/bench $(BENCH_FLAGS)

soak: override CHAOS_FLAGS += -soak $(SOAK)
chaos soak: build
	go build -o .tools/chaos ./test/chaos
	@$(SANDBOX) exec .tools/chaos $(CHAOS_FLAGS)

fuzz:
	@git grep -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit 1; \
	done

clean:
	rm -rf bin dist .tools .lint-cache
