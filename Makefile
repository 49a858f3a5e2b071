VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X mooring.dev/mooring/version.stamp=$(VERSION)

# For example: make test PACKAGES=./hub/... TEST_FLAGS=-race
PACKAGES ?= ./...
TEST_FLAGS ?=
# For example: make bench BENCH_FLAGS='-clusters 3 -objects 500'
BENCH_FLAGS ?=

# Tells test/sandbox where the control plane, the Helm CLI and our own binaries are.
SANDBOX = assets=$$(hack/tool control-plane) && helm=$$(hack/tool helm) && \
	export KUBEBUILDER_ASSETS="$$assets" MOORING_HELM="$$helm" MOORING_BIN_DIR="$(CURDIR)/bin" &&

.PHONY: build generate check-generated lint test demo bench clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/mooring-hub ./cmd/mooring-agent ./cmd/mooring

generate:
	gen=$$(hack/tool controller-gen) && \
	"$$gen" object crd paths=./api/... output:crd:artifacts:config=manifests/crds

check-generated:
	hack/check-generated

lint:
	lint=$$(hack/tool golangci-lint) && "$$lint" run $(PACKAGES)

# One package at a time, as several of them start control planes.
test: build
	$(SANDBOX) go test -p 1 -timeout 45m $(TEST_FLAGS) $(PACKAGES)

# Not `go run`, which reports Ctrl-C as a failure.
demo: build
	go build -o .tools/demo ./test/demo
	@$(SANDBOX) exec .tools/demo

bench: build
	go build -o .tools/bench ./test/bench
	@$(SANDBOX) exec .tools/bench $(BENCH_FLAGS)

clean:
	rm -rf bin dist .tools
