PYTHON ?= python3
# To take torch from an index of your own choice, such as your site's mirror of its CPU wheels.
TORCH_INDEX ?=

DATA ?= ../shared/data

BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo lint check test chaos bench bench-peers bench-models kafka docs redis chromium alertmanager prometheus compose kafka-jars schema-registry

demo: .venv/installed redis
	@$(BIN)/railpulse demo

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# To run between edits.
check: lint
	$(BIN)/pytest -q -n 2 -m 'not server and not slow'

# Compiling once saves each test process doing so. Most tests wait on servers, so there are more workers than cores.
test: lint redis chromium alertmanager prometheus compose kafka-jars schema-registry
	$(BIN)/railpulse warm-up
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadgroup

# Every fault test, the slow ones too.
chaos: .venv/installed-dev redis chromium kafka-jars schema-registry
	$(BIN)/pytest --chaos tests/faults tests/service/test_faults.py tests/notify/test_worker.py tests/web/test_control_room.py tests/domain/test_restarts.py

# The figures in docs/how-it-works/speed.md. About an hour.
bench: .venv/installed-dev redis kafka-jars schema-registry
	for name in throughput registry replay latency board ranges corners corners.contention; do $(BIN)/python -m benchmarks.$$name || exit; done

bench-peers: .venv/installed-dev redis kafka-jars
	$(BIN)/python -m benchmarks.peers

# The figures in the accuracy pages of docs/how-it-works/. Slow. DATA holds the public data sets.
bench-models: .venv/installed-dev redis
	for name in flow daily fireworks alerts periods modes; do $(BIN)/python -m benchmarks.$$name $(DATA) || exit; done
	$(BIN)/python -m benchmarks.od $(DATA)/hangzhou/od.parquet
	for part in sales speed peers; do $(BIN)/python -m benchmarks.seats $$part || exit; done
	for name in tick loads mode_intervals demand query_alerts query_memory; do $(BIN)/python -m benchmarks.$$name || exit; done

kafka: .venv/installed kafka-jars
	@$(BIN)/python -m infra.local_kafka

# Writes docs/reference/ from the code.
docs: .venv/installed
	$(BIN)/python -m infra.reference_docs

redis: .venv/installed
	@infra/install.sh redis

chromium:
	@infra/install.sh chromium || echo "WARNING: without Chromium, the board is NOT TESTED."

alertmanager:
	@infra/install.sh alertmanager || echo "WARNING: without Alertmanager, delivery to it is NOT TESTED."

prometheus:
	@infra/install.sh prometheus || echo "WARNING: without Prometheus, the metrics are NOT TESTED."

compose: .venv/installed
	@infra/install.sh compose || echo "WARNING: without Docker Compose, the deployment is NOT TESTED."

kafka-jars:
	@if command -v java >/dev/null && command -v mvn >/dev/null; then $(MAKE) -s .kafka/resolved; \
	else echo "WARNING: Kafka needs Java 17 and Maven. Without them it is NOT TESTED."; fi

.kafka/resolved: infra/kafka/pom.xml
	rm -rf .kafka/libs
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/.kafka/libs"
	touch $@

schema-registry:
	@if command -v java >/dev/null && command -v mvn >/dev/null; then $(MAKE) -s .registry/registry.jar; \
	else echo "WARNING: the Schema Registry needs Java 17 and Maven. Without them it is NOT TESTED."; fi

.registry/registry.jar:
	mvn -q -B -f infra/kafka/pom.xml dependency:copy -DoutputDirectory="$(CURDIR)/.registry" \
		-Dartifact=io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all
	cd .registry && tar xzf *.tar.gz && rm *.tar.gz
	mv .registry/*-runner.jar $@

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("railpulse needs Python 3.11 or later: make PYTHON=python3.11")'
	PYTHON='$(PYTHON)' TORCH_INDEX='$(TORCH_INDEX)' infra/install.sh venv
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
