PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
SHELL := bash
.SHELLFLAGS := -o pipefail -ec

.PHONY: demo test test-containers test-cluster bench reference held-out costs segmenter clean

demo: $(VENV)/.has-commands
	simulate-cells -o demo --shape 512,512 --frames 40 --cells 60 --force
	segment-cells demo/01 | track-graph --images demo/01 -o demo.zarr --force
	evaluate demo.zarr --truth demo/01_GT --metrics SEG,TRA
	report-tracks demo.zarr --images demo/01 -o demo.html --force

test: $(VENV)/.has-test
	ruff check .
	ruff format --check .
	mypy
	lint-imports
	cd lib/cellpipe/view/web && npx --yes @biomejs/biome@2.6.13 ci --error-on-warnings
	pytest -q -n 2

test-containers: $(VENV)/.has-commands
	tests/containers.sh

test-cluster: $(VENV)/.has-test
	tests/cluster.sh

bench: $(VENV)/.has-bench
	python benchmarks/scale.py
	if [ -n "$${CTC_DATA:-}" ]; then python benchmarks/bench.py; python benchmarks/classic.py; fi

reference: $(VENV)/.has-commands
	python docs/make_reference.py > docs/reference.md

held-out: $(VENV)/.has-commands
	python benchmarks/held_out.py

# The shipped cost model; docs/tracking.md names its data.
costs: $(VENV)/.has-commands
	fit-costs --simulated 1000 -o lib/cellpipe/link/graph/costs.npz --force

# The shipped model of segment-cells; docs/segmenting.md names its data. It goes on where it was stopped.
segmenter: $(VENV)/.has-torch
	python recipes/train_cells.py lib/cellpipe/segment/cells/cells.onnx
	python recipes/fit_judges.py

clean:
	rm -rf $(VENV) demo demo.zarr demo.html build dist *.egg-info

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable ".$(if $(filter-out commands,$*),[$*])"
	touch $@

include containers/images.mk
