BIN := .venv/bin
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
CLUSTER ?= clusters/lab.yaml
STUDY ?= studies/back_translation.py

.PHONY: setup demo test test-slow test-cluster test-long test-torch lint bench submit gpu-check reference picture

setup: .venv/.installed

demo: setup
	$(BIN)/gec-study demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not cluster and not slow'

test-slow: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'slow and not long'

# Needs root, openssh-server, rsync, iproute2 and PostgreSQL.
test-cluster: setup
	$(BIN)/pytest -m 'cluster and not long'

# What CI has no time for. It needs all that test-cluster needs.
test-long: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m long

# The layers that call torch, under another version of it: make test-torch TORCH=2.11.0
test-torch: ENV = build/torch-$(TORCH)
test-torch:
	$(PYTHON) -m venv $(ENV)
	$(ENV)/bin/pip install --quiet torch==$(TORCH) numpy sentencepiece safetensors cloudpickle \
		psutil hypothesis pytest scipy
	$(ENV)/bin/python -m pytest tests/models tests/training tests/decoding

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: setup
	$(BIN)/python -m tools.reference

# The README's picture. It needs Chromium.
picture: demo
	chromium --headless --no-sandbox --hide-scrollbars --window-size=1280,1500 \
		--screenshot=docs/report.png demo-home/reports/mask-ratio-and-kl-practice.html

bench: setup
	$(BIN)/python -m benchmarks $(if $(JSON),--json $(JSON)) $(if $(DEVICE),--device $(DEVICE)) $(ROWS)

# To a cluster that `ray up` has started. ARGS are the study's options.
submit: export CLUSTER := $(CLUSTER)
submit: export STUDY := $(STUDY)
submit: setup
	$(BIN)/ray submit --no-config-cache "$$CLUSTER" "$$STUDY" -- $(ARGS) \
		--source-version "$$($(BIN)/gec-study source-version "$$STUDY")"

# A real card needs no set-up: any Python with torch, numpy, sentencepiece and safetensors will do.
# The simulated one is slower, and so gets more time.
gpu-check: RUN = $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check: $(if $(SIMULATE),setup)
	$(if $(SIMULATE),OMP_NUM_THREADS=1 $(RUN) -m tools.simulated_gpu) $(RUN) -m benchmarks.gpu_check \
		$(if $(SIMULATE),--minutes 25) $(if $(JSON),--json $(JSON)) $(CHECKS)

.venv/.created: environment.yml
	rm -rf .venv
ifneq ($(CONDA),)
	$(CONDA) env create --yes --quiet --prefix ./.venv --file environment.yml
else
	$(PYTHON) -m venv .venv
	@echo "Without conda, ERRANT also needs: $(BIN)/python -m spacy download en_core_web_sm"
endif
	touch $@

.venv/.installed: .venv/.created pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
