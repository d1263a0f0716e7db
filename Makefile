# Every target sets up what it needs, so each works in a fresh checkout.
#   make demo    compute the example workloads, check them and draw the bifurcation diagram
#   make test    run the C++ and the Python tests
#   make lint    check formatting, warnings, types and the order of includes
#   make format  reformat the sources
#   make bench   time frit beside other libraries; ARGS="selu --scale 0.1" reaches `frit bench`
#   make cliffs  time programs beside their neighbours; also `fusion`, `ordinary`, `peers`, `plain`, `sizes`
#   make science time the transforms, filters and solvers beside SciPy, JAX and PyTorch
#   make performance    rewrite the figures of docs/performance.md; PARTS=programs for the slow ones
#   make lint-all       as `make lint`, but clang-tidy reads every file again, each on its own
#   make sanitize       run the C++ tests under the address, undefined-behaviour and thread sanitizers
#   make test-arm       cross-build the C++ tests for AArch64, and run them under QEMU
#   make fuzz           compare the engines on new random programs for MINUTES=10, from SEED
#   make fuzz-python    the same for random Python functions, with and without jit
#   make reference      generate docs/reference.md from the docstrings
#   make site           build the manual as a searchable site in out/site, and check its links
#   make wheel          build the portable wheels and an sdist in dist/; needs micromamba
#   make test-packages  install each kind of package in a new environment; ARGS="-k native" for one
#   make gpu-kit        build a folder that checks and times frit on an offline host with a GPU
#   make install        install the C++ library under PREFIX=/usr/local

PYTHON ?= python3
KIT_PYTHON ?=
VENV ?= .venv
export JOBS ?= $(shell nproc)
# The tests start hundreds of interpreters, each of which would compile NumPy again.
unexport PYTHONDONTWRITEBYTECODE
MINUTES ?= 10
PARTS ?= main cliffs peers ordinary science
SEED ?= $(shell shuf --input-range 1000-1000000000 --head-count 1)
PREFIX ?= /usr/local
# Oclgrind and the sanitizers each insist on being loaded first. RealNvrtc's time is NVIDIA's.
NOT_SANITIZED := Oclgrind.*:*RealNvrtc.*
# These start no thread of frit's, and are slow under the thread sanitizer.
SLOW_AND_SERIAL := Node.*:SameBits.*:RandomPrograms.Use*:*.EveryKindOfKernel

BIN := $(abspath $(VENV))/bin
RUN := PYTHONPATH=$(CURDIR)/build/python $(BIN)/python
PYTEST := $(RUN) -m pytest --numprocesses $(JOBS) --dist worksteal
CXX_FILES = $(shell find $(wildcard include src python tests examples benchmarks) \
                         -name '*.cpp' -o -name '*.h')
# They reach every primitive but library calls. PoCL compiles too slowly for the other files.
OPERATIONS_ON_DEVICE := creation elementwise histograms indexing manipulation reductions text

.PHONY: setup system-packages demo test lint format bench gpu-kit clean sanitize fuzz fuzz-python wheel test-packages \
        install reference performance lint-all sanitized-tests cliffs fusion ordinary peers plain \
        posteriors science sizes test-arm

setup: build/build.ninja
	cmake --build build --parallel $(JOBS)

system-packages:
	@PYTHON=$(PYTHON) scripts/install_system_packages.sh

$(BIN)/python: | system-packages
	$(PYTHON) -m venv $(VENV)

# Compiling every module takes longer than installing it, and most are never imported.
$(VENV)/%.installed: requirements/%.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

build/build.ninja: $(VENV)/develop.installed
	cmake -S . -B build -G Ninja -DFRIT_TESTS=ON -DFRIT_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python

demo: setup
	$(RUN) -m frit demo --output out

test: setup
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	$(PYTEST) --durations 10
	$(PYTEST) tests/gpu
	FRIT_TEST_DEVICE=cuda:0 FRIT_CUDA_PATH=$(CURDIR)/build/tests/stand_in \
	  $(PYTEST) tests/python/devices -m 'not heavy'
	FRIT_TEST_DEVICE=opencl:0 $(PYTEST) $(OPERATIONS_ON_DEVICE:%=tests/python/ops/test_%.py)

lint: setup site
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(RUN) -m mypy
	$(RUN) -m mypy benchmarks scripts tools
	$(RUN) scripts/check_layers.py
	$(RUN) scripts/run_clang_tidy.py build $(TIDY_OPTIONS)

lint-all: TIDY_OPTIONS := --all
lint-all: lint

format: $(VENV)/develop.installed
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff format .

reference: setup
	$(RUN) scripts/write_reference.py > docs/reference.md

.PHONY: site
site: $(VENV)/develop.installed
	$(BIN)/python -m mkdocs build --strict

bench: setup $(VENV)/peers.installed
	$(RUN) -m frit bench --html out/bench.html $(ARGS)

science: $(VENV)/peers.installed
cliffs fusion ordinary peers plain posteriors science sizes: setup
	$(RUN) -m benchmarks $@ $(ARGS)

performance: setup $(VENV)/peers.installed
	$(RUN) scripts/measure_performance.py $(PARTS)

sanitized-tests: setup
	cmake --build build --parallel $(JOBS) --target frit_tests_address frit_tests_thread

sanitize: sanitized-tests
	scripts/run_sanitized_tests.sh build address '-$(NOT_SANITIZED)'
	scripts/run_sanitized_tests.sh build thread '-$(NOT_SANITIZED):$(SLOW_AND_SERIAL)'

test-arm: | system-packages
	scripts/test_arm.sh $(ARGS)

fuzz: setup
	FRIT_FUZZ_FIRST=$(SEED) FRIT_FUZZ_SECONDS=$$((20 * $(MINUTES))) \
	  build/tests/cpp/frit_tests --gtest_filter='VectorBytes/CompiledCode.*'

fuzz-python: setup
	$(RUN) tests/python/random_statements.py $(MINUTES) $(SEED)

wheel: $(VENV)/wheel.installed
	scripts/build_portable_wheels.sh dist
	$(BIN)/python -m build --sdist --no-isolation --outdir dist

test-packages: $(VENV)/develop.installed
	$(BIN)/python -m pytest tests/packages $(ARGS)

install: | system-packages
	cmake -S . -B build-library -G Ninja
	cmake --build build-library --parallel $(JOBS)
	cmake --install build-library --component cpp --prefix $(PREFIX)

gpu-kit: setup
	PYTHON=$(KIT_PYTHON) scripts/build_gpu_kit.sh

clean:
	rm -rf build build-* dist gpu-kit out
