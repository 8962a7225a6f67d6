PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint benchmark gpu-check needs-baseline

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python -m doe.run designs/dib_2k3.yaml
	$(BIN)/python -m analysis.effects results/dib_2k3

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: needs-baseline $(INSTALLED)
	$(BIN)/python -m benchmarks.training "$(BASELINE)"

gpu-check: needs-baseline $(INSTALLED)
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch sees no GPU')"
	$(BIN)/python -m pytest -q -m gpu tests/models
	$(BIN)/python -m benchmarks.training "$(BASELINE)" --device cuda --repeats 1 --hidden 445 \
		--parts study,steps --jobs 4 --replicates 8

needs-baseline:
	@test -f "$(BASELINE)" || { echo "Name the baseline: make $(MAKECMDGOALS) BASELINE=path/to/plain_dib.py"; exit 2; }
