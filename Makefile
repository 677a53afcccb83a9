# Each target sets up .venv on first use, with the Python of .python-version or of a sourced ROS 2.
BIN := $(CURDIR)/.venv/bin
UV := $(if $(shell command -v uv),uv,.venv-uv/bin/uv)
UV_BOOTSTRAP := $(filter-out uv,$(UV))
export LD_LIBRARY_PATH := $(CURDIR)/.venv/lib$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))
export INPUT

ifdef ROS_DISTRO
# rclpy runs only on the Python that built it, whose version is in its path, and on NumPy 1.
ROS_PYTHON := $(shell echo "$$PYTHONPATH" | grep -o 'python3\.[0-9]*' | head -n 1)
VENV_OPTIONS := --system-site-packages --python $(firstword $(wildcard /usr/bin/$(or $(ROS_PYTHON),python3)) $(ROS_PYTHON))
ROS_REQUIREMENTS := "numpy<2"
else
ROS_REQUIREMENTS := -r tools/requirements-ros.txt
endif

.PHONY: demo test lint bench open-models

demo: .venv/ready
	@"$(BIN)/python" -m tools.demo $${INPUT:+"$$INPUT"}

test: .venv/ready
	"$(BIN)/python" -m pytest

lint: .venv/ready
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

bench: .venv/ready .venv-baseline/ready
	@"$(BIN)/python" -m benchmarks --baseline .venv-baseline/bin/python $${INPUT:+--scans "$$INPUT"} $(CASES)

# Each step resumes. CATALOGS is from Debian's sweethome3d-furniture.
CATALOGS ?= /usr/share/sweethome3d/furniture
DATA ?= runs/open_data
open-models: runs/indoor_open runs/outdoor_open runs/domain_open

$(DATA)/meshes.npz: | .venv/ready
	$(UV) pip install --quiet --python .venv -e ".[simulation]"
	"$(BIN)/cloudattention" meshes $(CATALOGS) -o $@

SCAN_COUNT_indoor := 2400
SCAN_COUNT_outdoor := 1400
simulate-%: $(DATA)/meshes.npz
	"$(BIN)/cloudattention" simulate $* -o $(DATA)/simulated_$* --count $(SCAN_COUNT_$*) --meshes $<

runs/%_open: simulate-%
	"$(BIN)/cloudattention" train $*_open --data $(DATA)/simulated_$* -o $@

runs/domain_open: simulate-indoor simulate-outdoor
	"$(BIN)/python" -m tools.generate_domain_data $(DATA) domain_open
	"$(BIN)/cloudattention" train domain_open --data $(DATA)/domain_open -o $@

# From /, since pyenv's python3 fails beside a .python-version that it has not installed.
.venv-uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip --disable-pip-version-check install --quiet uv

.venv/ready: .python-version requirements.txt $(wildcard tools/requirements-*.txt) | $(UV_BOOTSTRAP)
	@echo "Setting up .venv, which takes a few minutes..."
	$(UV) venv --quiet --clear $(VENV_OPTIONS) .venv
	$(UV) pip install --quiet --python .venv -r tools/requirements-dev.txt -e . $(ROS_REQUIREMENTS)
	"$(BIN)/python" tools/generate_messages.py
	touch $@

# Python 3.12, since Patchwork++ has no wheel for 3.14.
.venv-baseline/ready: benchmarks/requirements-baseline.txt | $(UV_BOOTSTRAP)
	$(UV) venv --quiet --clear --python 3.12 .venv-baseline
	$(UV) pip install --quiet --python .venv-baseline -r $<
	touch $@
