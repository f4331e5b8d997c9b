# Each target first makes the environment that it needs, and brings it up to date with pyproject.toml.
PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch==2.13.0
BIN = $(VENV)/bin

# On Linux, PyPI's torch brings several GB of CUDA libraries, so the CPU build is tried first.
# With TORCH_INDEX empty, as it is when CI is set, torch comes from pip's usual index.
ifeq ($(shell uname -s)$(CI),Linux)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
endif

.PHONY: demo test bench gpu-check on-gpu

demo: $(VENV)/.has-package
	echo "The old ferry left the harbour before dawn." | $(BIN)/tagstruct parse english --from text --draw
	$(BIN)/python -m tagstruct.train output=outputs/demo overwrite=true
	echo "The old ferry left the harbour before dawn." | $(BIN)/tagstruct parse outputs/demo/model --from text --draw

# Each worker has a core, which another's idle threads would otherwise spin on.
test: export OMP_WAIT_POLICY = PASSIVE
test: $(VENV)/.has-tools $(VENV)/.has-peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m compileall -q tagstruct  # for the many processes that the tests start
	$(BIN)/mypy & types=$$!; $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal && wait $$types

bench: $(VENV)/.has-package $(VENV)/.has-peers
	$(BIN)/python experiments/bench_charts.py

# The usual environment may hold a CPU build of torch, so the GPU gets its own.
gpu-check:
	$(MAKE) on-gpu VENV=.venv-gpu TORCH=torch TORCH_INDEX=

on-gpu: $(VENV)/.has-tools $(VENV)/.has-peers
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no CUDA device')"
	$(BIN)/pytest -k cuda
	$(BIN)/python experiments/bench_charts.py --device cuda
	$(BIN)/python experiments/bench_devices.py english

# Torch's own dependencies come later, with the package's, from the usual index.
$(VENV)/.has-torch:
	@$(PYTHON) -c "import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit('tagstruct needs Python 3.11 to 3.13; name one, as in: make PYTHON=python3.12')"
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@if $(BIN)/pip show --quiet torch 2>/dev/null; then :; \
	elif [ -n "$(TORCH_INDEX)" ] && $(BIN)/pip install --no-deps --retries 1 --timeout 10 --index-url "$(TORCH_INDEX)" "$(TORCH)"; then :; \
	else \
		echo "Installing $(TORCH) from pip's usual index. On Linux, PyPI's build needs several GB."; \
		$(BIN)/pip install --no-deps "$(TORCH)"; \
	fi
	touch $@

$(VENV)/.has-package: pyproject.toml | $(VENV)/.has-torch
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.has-tools: pyproject.toml | $(VENV)/.has-torch
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.has-package

# SuPar's charts need none of its other dependencies.
$(VENV)/.has-peers: | $(VENV)/.has-torch
	$(BIN)/pip install --quiet --no-deps supar==1.1.4 dill
	touch $@
