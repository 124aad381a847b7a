# build, demo, test, paper, equalizer and modulation need only Go. The rest install their
# tools under build/: golangci-lint with Go, and the others from conda-forge with micromamba.

export CGO_ENABLED = 0

MODULES := . examples/mlp internal/kernel/gen learner/protocol/generate
PYTHON_PROJECTS := bench examples/python python
PAPER_TABLES := breastcancer wdbc ionosphere sonar iris wine
RACE := ARROWFIT_TEST_BIN="$(CURDIR)/bin" CGO_ENABLED=1 go test -race -tags noasm

BIN := $(CURDIR)/bin
TOOLS ?= $(CURDIR)/build/tools
PEERS ?= $(CURDIR)/build/peers
# Built from source, since it must be compiled by a Go as new as the code that it checks.
LINTER_VERSION := v2.16.0
LINTER := $(CURDIR)/build/golangci-lint-$(LINTER_VERSION)/golangci-lint
WITH_TOOLS := PATH="$$PATH:$(TOOLS)/bin"

.PHONY: build demo test paper equalizer modulation tools test-all test-race test-neon test-python test-spark lint check-generated \
	bench bench-shapes bench-accuracy bench-clicks bench-serving bench-signals bench-python bench-spark dist clean

build:
	go build -o bin/ ./cmd/...
	go build -C examples/mlp -o "$(BIN)/arrowfit-learner-mlp" .

demo: build
	@mkdir -p build/demo
	bin/arrowfit train examples/data/texas-train.parquet --target median_price -o build/demo/texas.afm
	bin/arrowfit evaluate build/demo/texas.afm examples/data/texas-test.parquet
	bin/arrowfit predict build/demo/texas.afm examples/data/texas-test.parquet --keep city,month -o build/demo/texas.csv

# Tests that need Python say so and are skipped; test-all brings it.
test: build
	ARROWFIT_TEST_BIN="$(BIN)" go test ./...
	go test -C examples/mlp ./...
	@test -n "$$ARROWFIT_PYTHON" || echo "Skipped the tests that need Python, the Python plugin's among them: make test-all runs them."

paper: build
	@for table in $(PAPER_TABLES); do \
		echo "== $$table"; \
		bin/arrowfit compare examples/data/$$table.parquet --target label --epochs 100 \
			--learners snp:form=neuron,snp:form=neuron:rule=rectified,mlp:update=row,mlp:update=epoch || exit; \
	done

equalizer: build
	ARROWFIT_PLUGIN_PATH="$(BIN)" go run ./examples/equalizer

modulation: build
	ARROWFIT_PLUGIN_PATH="$(BIN)" go run ./examples/modulation

tools: $(TOOLS)/conda-meta/history

$(TOOLS)/conda-meta/history: environment.yml
	micromamba create --yes --quiet --prefix "$(TOOLS)" --file $<

$(LINTER):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

$(PEERS)/conda-meta/history: bench/environment.yml
	micromamba create --yes --quiet --prefix "$(PEERS)" --file $<

test-all: tools
	$(WITH_TOOLS) ARROWFIT_PYTHON="$(TOOLS)/bin/python" $(MAKE) test

# The detector cannot see what assembly touches, hence noasm.
test-race: build
	$(RACE) ./host ./pipeline
	$(RACE) -run 'ThreadsAndBatches|WorkerPool|DependOnTheBatch' ./plugins/internal/minibatch
	$(RACE) -run 'MemoryAndThreads|LoadedModel|InOrder|CompareFits|ValidationSaves|TestPredictor' .

test-neon:
	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/kernel

test-python: build tools
	cd python && ARROWFIT_BIN="$(BIN)" "$(TOOLS)/bin/pytest" tests/estimators

test-spark: build tools
	cd python && ARROWFIT_BIN="$(BIN)" micromamba run --prefix "$(TOOLS)" pytest tests/spark

lint: tools $(LINTER)
	for module in $(MODULES); do (cd $$module && go vet ./... && "$(LINTER)" run) || exit; done
	"$(TOOLS)/bin/ruff" check . && "$(TOOLS)/bin/ruff" format --check .
	for project in $(PYTHON_PROJECTS); do (cd $$project && "$(TOOLS)/bin/mypy") || exit; done

check-generated:
	@before=$$(git diff | cksum) && go generate ./... && test "$$before" = "$$(git diff | cksum)" \
		|| { echo "Generated files were out of date: commit what go generate ./... writes."; exit 1; }

bench: build $(PEERS)/conda-meta/history
	"$(PEERS)/bin/python" bench/speed.py $(SECTIONS)

bench-shapes: build $(PEERS)/conda-meta/history
	"$(PEERS)/bin/python" bench/shapes.py $(SECTIONS)

# TABLES is a directory of training and test files, or numeric tables to cross-validate.
bench-accuracy: build $(PEERS)/conda-meta/history
	if test -d "$(TABLES)"; then "$(PEERS)/bin/python" bench/real_tables.py "$(TABLES)" $(MODELS); \
	else "$(PEERS)/bin/python" bench/accuracy.py $(TABLES); fi

bench-clicks: build $(PEERS)/conda-meta/history
	"$(PEERS)/bin/python" bench/clicks.py

bench-serving: build $(PEERS)/conda-meta/history
	"$(PEERS)/bin/python" bench/serving.py $(TABLE)

bench-signals: build $(PEERS)/conda-meta/history
	"$(PEERS)/bin/python" bench/signals.py

bench-python: build $(PEERS)/conda-meta/history
	PYTHONPATH=python ARROWFIT_BIN="$(BIN)" "$(PEERS)/bin/python" bench/python_api.py $(TABLE)

bench-spark: build tools
	PYTHONPATH=python ARROWFIT_BIN="$(BIN)" micromamba run --prefix "$(TOOLS)" python bench/cluster.py $(SECTIONS)

dist: tools
	PYTHON="$(TOOLS)/bin/python" scripts/dist.sh

clean:
	rm -rf bin build dist
