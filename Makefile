VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD   := -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
LINTER_VERSION := v2.15.0
LINTER  := .bin/golangci-lint-$(LINTER_VERSION)/golangci-lint
TAGS    := agents,chaos,bench,upgrade,github,browser,hosts
RELEASED := 309fc97
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
GO_TEST := go test -count 1 -parallel 4 -timeout 20m
# With -race, Go also checks every unsafe pointer, and SQLite's own code is made of those.
GO_TEST_RACE := GOFLAGS="$$GOFLAGS -gcflags=modernc.org/...=-d=checkptr=0" $(GO_TEST) -race
# The race detector triples a test's time, so `make test` keeps it for where goroutines share the most.
RACED := ./cmd/loop/daemon ./dispatch/engine ./dispatch/outbox ./ingress/webhook ./store/... ./tmux/host ./tmux/remote/...
RACED_STORIES := TestFourHundredCommentsOverTwentySessions|TestReloadsRefuseNoWebhookAndRepeatNoPaste|TestAReloadStartsAndEndsTheDaemonsPage

.PHONY: build install demo test test-race lint test-agents test-hosts test-github test-web test-browser test-upgrade sim chaos fuzz bench dist clean

build: ## .bin/loop
	CGO_ENABLED=0 go build $(BUILD) -o .bin/loop ./cmd/loop

install: ## loop, into GOBIN
	CGO_ENABLED=0 go install $(BUILD) ./cmd/loop
	@dir=$$(go env GOBIN); dir=$${dir:-$$(go env GOPATH)/bin}; echo "Installed $$dir/loop"; \
	case ":$$PATH:" in *":$$dir:"*) ;; *) echo "Put it on your PATH: export PATH=\"$$dir:\$$PATH\"" ;; esac

demo: build ## a short story on the real daemon; needs no account. PAGE=1 leaves the page open
	@.ci/need tmux
	@CGO_ENABLED=0 go build -trimpath -o .bin/loop-demo ./cmd/loop-demo
	@.bin/loop-demo $(if $(PAGE),-page) .bin/loop

test: ## every test that needs no download; the race detector needs a C compiler
	@.ci/need tmux git git-lfs sqlite3 cc
	$(GO_TEST) -skip '$(RACED_STORIES)' $(filter-out $(shell go list $(RACED)),$(shell go list ./...))
	$(GO_TEST_RACE) $(RACED)
	$(GO_TEST_RACE) -run '$(RACED_STORIES)' ./spec/scenarios

test-race: ## the same tests, all with the race detector
	@.ci/need tmux git git-lfs sqlite3 cc
	$(GO_TEST_RACE) ./...

lint: $(LINTER)
	@test -z "$$(gofmt -l cmd dispatch ingress migrations spec store tmux | tee /dev/stderr)"
	go vet -tags $(TAGS) ./...
	$(LINTER) run

$(LINTER):
	GOBIN=$(abspath $(dir $@)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

test-agents: ## the real Claude Code, Codex and Gemini against a stand-in model
	@.ci/need tmux git npm
	spec/scenarios/agents/run

test-hosts: ## bubblewrap, a real sshd and a real Kubernetes node, in namespaces that it makes and removes; needs root
	@.ci/need tmux git npm openssl curl
	spec/scenarios/hosts/run

test-github: ## loop's requests and the fake against GitHub's own descriptions; the webhook story against an emulator
	@.ci/need tmux git
	spec/scenarios/github/install
	go test -count 1 -tags github -v ./spec/scenarios/github

test-web: ## the page in a real browser; its pictures go to .scratch/screenshots
	@.ci/need tmux chromium
	LOOP_TEST_SCREENSHOTS=$(abspath .scratch/screenshots) go test -count 1 -tags browser -run TestWeb ./spec/scenarios

test-browser: ## `loop init --app` in a real browser
	@.ci/need chromium
	go test -count 1 -tags browser -run TestBrowser ./cmd/loop

test-upgrade: .bin/loop-$(RELEASED) ## today's loop takes over the released one's ledger, checkouts and live panes
	@.ci/need tmux git
	LOOP_TEST_RELEASED=$(abspath $<) go test -count 1 -tags upgrade ./spec/scenarios/upgrade

.bin/loop-$(RELEASED):
	rm -rf .scratch/released && mkdir -p .scratch/released
	git archive $(RELEASED) | tar -x -C .scratch/released
	cd .scratch/released && go build -buildvcs=false -o $(abspath $@) ./cmd/loop
	rm -rf .scratch/released

sim: ## the simulation, with 12,000 seeds, which make over a million events
	go test -count 1 -timeout 0 ./spec/scenarios/sim -seeds 12000 -v

chaos: .bin/loop-$(RELEASED) ## kill -9, a full disk, locks and clock jumps against the real binary
	@.ci/need tmux sqlite3
	LOOP_TEST_RELEASED=$(abspath $<) go test -count 1 -timeout 30m -tags chaos -v ./spec/scenarios/chaos

FUZZTIME ?= 20s
fuzz: ## each fuzz target for FUZZTIME
	@set -e; grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' cmd dispatch ingress spec store tmux | while IFS=: read -r file func; do \
		echo "$${func#func } in $$(dirname $$file)"; \
		go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$${func#func }$$" -fuzztime $(FUZZTIME); \
	done

bench: build ## the figures, each beside its baseline
	@.ci/need tmux
	LOOP_TEST_BINARY=$(abspath .bin/loop) go test -tags bench -timeout 60m -run Polling -v -bench . -benchtime 1x ./spec/scenarios/bench

dist: ## static archives and their checksums, in .dist
	rm -rf .dist
	@set -e; for target in $(TARGETS); do \
		name=loop_$(VERSION)_$${target%/*}_$${target#*/}; echo ".dist/$$name.tar.gz"; \
		mkdir -p .dist/$$name/spec; cp README.md .dist/$$name; cp -R spec/docs .dist/$$name/spec; \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build $(BUILD) -o .dist/$$name/loop ./cmd/loop; \
		tar -C .dist -czf .dist/$$name.tar.gz $$name; rm -r .dist/$$name; \
	done
	cd .dist && { sha256sum *.tar.gz 2>/dev/null || shasum -a 256 *.tar.gz; } > SHA256SUMS

clean:
	rm -rf .bin .dist .scratch
