VERSION ?= $(patsubst v%,%,$(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo dev))
LDFLAGS := -s -w -X github.com/davit-deploy/davit/pkg/cli.Version=$(VERSION)
TARGETS ?= $(foreach system,linux darwin windows,$(system)/amd64 $(system)/arm64)
FUZZTIME ?= 2m

.PHONY: build install test sweep fuzz lint demo sandbox readme bench dist help

build: ## Build bin/davit
	go build -ldflags '$(LDFLAGS)' -o bin/davit ./cmd/davit

install: ## Install davit into GOBIN
	go install -ldflags '$(LDFLAGS)' ./cmd/davit

# The control plane is installed first, where its progress shows and no test's clock is running.
test: ## Run every test, some again with -race, and list what was skipped
	go run ./test/cmd/sandbox -install
	go run ./test/cmd/suite

sweep: ## Inject every fault at every request, and run the model test with more seeds
	go run ./test/cmd/sandbox -install
	DAVIT_SWEEP=all go test -count=1 -timeout=2h -parallel=24 -v -run 'TestSweep|TestModel' ./test/e2e/faults ./test/e2e/guard

fuzz: ## Run each fuzz target for FUZZTIME
	set -e; for package in $$(go list ./pkg/...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

lint: ## Run golangci-lint and go vet
	golangci-lint run
	go vet ./...

demo: build ## Walk examples/hello through its life on a throwaway cluster
	go run ./test/cmd/demo

sandbox: build ## Run a throwaway cluster until Ctrl-C
	go run ./test/cmd/sandbox

readme: ## Refresh the README's summary and picture; needs chromium
	go test -count=1 ./test/e2e/manual -run TestReadmeShowsRealOutput -update

bench: build ## Time davit beside other tools; ARGS=-h lists the choices
	go run ./test/bench $(ARGS)

dist: ## Write release archives and checksums to dist/
	rm -rf dist
	go run ./test/cmd/dist -version '$(VERSION)' -ldflags '$(LDFLAGS)' -targets '$(TARGETS)'

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-9s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
