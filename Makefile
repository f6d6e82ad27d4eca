BIN := .venv/bin
READY := .venv/.ready
CLUSTER := hack/cluster
# Of the unit tests. `make test` runs the slower ones too.
UNIT := not slow
ARCHITECTURES := amd64,arm64
ENGINES := docker gvisor v2-rootful v2-rootful-oom-group v2-rootless v2-rootless-oom-group v2-arm64
# The tests start Python hundreds of times, and each start would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-unit test-training test-browser test-peers test-local test-engines test-cluster test-full perf lint docs format crds dashboards phone-starter images push lock down

demo: $(READY) ## Start a throwaway cluster, install evalop and run the quickstart
	$(CLUSTER) demo

test: $(READY) ## Everything that CI runs
	$(MAKE) -j2 images lint docs test-unit UNIT=
	$(MAKE) test-browser test-local test-cluster

lint: $(READY) ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY) ## Build the manual as a site, and fail on any broken link
	$(BIN)/zensical build --strict --clean

test-unit: $(READY) ## The tests that need neither a cluster nor a container
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal -m "$(UNIT)" tests/unit

test-training: $(READY) ## Tiny runs of the skill screener's training, with the train extra
	$(BIN)/pip install -q -c requirements/dev.txt -r requirements/train.txt
	$(BIN)/pytest -q tests/training

test-browser: $(READY) ## The tests of the report and the viewer, in Chromium
	$(CLUSTER) with-browser $(BIN)/pytest -q -n 2 --dist loadfile tests/browser

test-peers: $(READY) ## Reads exports with Harbor's and Inspect's own code, which needs a Python of its own
	[ -x .venv/peers/bin/python ] || $(BIN)/python images/seaweedfs/conda_install.py .venv/peers python=3.12 pip
	.venv/peers/bin/python -m pip install -q -r requirements/peers.txt -e '.[inspect]'
	.venv/peers/bin/python -m pytest -q tests/peers

test-local: $(READY) ## The tests of local runs, in containers of podman or Docker
	$(CLUSTER) with-engine tests/run tests/local "not slow"

test-engines: $(READY) ## The quickstart and the conformance suite on other engines, and the store on MinIO
	$(CLUSTER) with-minio $(BIN)/pytest -q tests/stores
	for engine in $(ENGINES); do $(CLUSTER) with-engine --engine $$engine $(BIN)/pytest -q -m engines tests/local || failed="$$failed $$engine"; done; \
		[ -z "$$failed" ] || { echo "Failed on:$$failed"; exit 1; }

test-cluster: demo ## The tests that run on a fresh throwaway cluster
	$(CLUSTER) after-demo tests/run tests/cluster "not slow"

test-full: UNIT :=
test-full: lint docs test-unit test-browser test-peers ## The same as test, with the slowest tests too
	$(BIN)/pip install -q -r requirements/real-model.txt
	$(MAKE) test-training
	PYTHONPATH=hack $(BIN)/python -m tests.support.real_model
	$(CLUSTER) with-engine tests/run tests/local "slow or not slow"
	$(MAKE) test-engines
	$(MAKE) demo
	$(CLUSTER) after-demo --release --harness mini-swe-agent --harness openai-agents --harness claude-code tests/run tests/cluster "slow or not slow"

perf: $(READY) ## Benchmarks against their targets, on a fresh cluster; PERF takes their names and options
	[ -x .venv/perf-peer/bin/python ] || python3 -m venv .venv/perf-peer
	.venv/perf-peer/bin/pip install -q -r requirements/perf-peer.txt
	$(MAKE) demo
	$(CLUSTER) after-demo $(BIN)/python -m tests.perf $(PERF)

format: $(READY)
	$(BIN)/ruff check --fix-only -q .
	$(BIN)/ruff format -q .

crds: $(READY) ## Write crds/, the chart's copy and schemas/ from the models
	$(BIN)/python -m evalop.api.crds crds charts/evalop/definitions
	$(BIN)/evalop schema manifest > schemas/manifest.json
	$(BIN)/evalop schema workspace > schemas/workspace.json

dashboards: $(READY) ## Write the chart's Grafana dashboards
	PYTHONPATH=hack $(BIN)/python -m dashboards charts/evalop/dashboards

phone-starter: $(READY) ## Draw the phone benchmark's starter moments anew
	PYTHONPATH=hack $(BIN)/python -m phone_starter

images: $(READY) ## Build every image
	$(CLUSTER) build

push: $(READY) ## Build the chart's images, and push them to REGISTRY, with TAG if it is given
	$(CLUSTER) push --tag="$(TAG)" --architectures="$(ARCHITECTURES)" -- "$(REGISTRY)"

down: $(READY) ## Delete the throwaway cluster
	$(CLUSTER) down

lock: ## Pin the dependencies anew; needs uv
	uv pip compile -q --no-header --no-annotate --python-version 3.11 pyproject.toml -o requirements/runtime.txt
	uv pip compile -q --no-header --no-annotate --python-version 3.11 pyproject.toml --group dev \
		-c requirements/runtime.txt -o requirements/dev.txt
	uv pip compile -q --no-header --no-annotate --python-version 3.11 --group real-model \
		-c requirements/dev.txt -o requirements/real-model.txt

$(READY): pyproject.toml requirements/dev.txt hack/bootstrap
	hack/bootstrap
	touch $@
