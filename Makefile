# The front door. CMake does the building.
BUILD ?= build
PROFILE ?= standard
RESULTS ?= results/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
ARGS ?=
REPORT ?=
CUDA_VERSIONS ?= 12.0 13.0
PACKAGE ?= ON
PYTHON ?= $(shell scripts/find-python.sh)

.PHONY: all configure bench fetch test lint sanitize clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

REPORT_PYTHON = PYTHONPATH=scripts $$(scripts/find-python.sh matplotlib)
WRITE_REPORT = $(REPORT_PYTHON) -m report $(RESULTS) $(if $(REPORT),--out $(REPORT))

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target kmbench

configure:
	@scripts/setup.sh build
	@cmake -S . -B $(BUILD) --log-level=NOTICE $(FIRST_FLAGS) $(CMAKE_FLAGS)

# A folder that is first built in order to run here leaves out CUDA until there is a GPU for it.
bench fetch: FIRST_FLAGS = $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DKMBENCH_CUDA_WITHOUT_GPU=OFF)

# A run with a failed row exits 3. It still gets its report, and keeps its status.
bench: all
	@scripts/setup.sh report
	@status=0; (set -x; $(BUILD)/kmbench run --profile $(PROFILE) --out $(RESULTS) $(ARGS)) || status=$$?; \
	  case $$status$(filter --dry-run --help -h,$(ARGS)) in 0) $(WRITE_REPORT) || exit;; 3) $(WRITE_REPORT);; esac; \
	  exit $$status

.PHONY: report site readme
report:
	@scripts/setup.sh report
	@$(WRITE_REPORT)

site:
	@scripts/setup.sh report
	@$(REPORT_PYTHON) -m report.pages results $(BUILD)/site

readme:
	@$(REPORT_PYTHON) -m report.readme

fetch: all
	$(BUILD)/kmbench fetch $(ARGS)

.PHONY: peers
peers:
	@scripts/setup.sh peers
	@GPU="$(GPU)" scripts/peers/install.sh "$(BUILD)" "$(VENV)"
	@$(MAKE) all FIRST_FLAGS="-DKMBENCH_PYTHON_PACKAGE=ON -DPython_EXECUTABLE=$(abspath $(BUILD))/peers-venv/bin/python"

test:
	@scripts/setup.sh build test report perf
	@package=$(PACKAGE); [ $$package = OFF ] || scripts/python-env.sh $(BUILD) || \
	  { package=OFF; echo "pip failed, so the Python package is not tested. PACKAGE=OFF does not try." >&2; }; \
	  $(MAKE) configure FIRST_FLAGS="-DKMBENCH_PYTHON_PACKAGE=$$package -DPython_EXECUTABLE=$(abspath $(BUILD))/python-venv/bin/python"
	@cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure $(ARGS)

lint: configure
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

.PHONY: perf-check perf-baseline
perf-check: all
	@$(if $(BASE),,scripts/setup.sh perf)
	$(PYTHON) -B scripts/gate/perf_check.py --build $(BUILD) $(ARGS) \
	  $(if $(BASE),--base="$$BASE" --profile $(PROFILE) --jobs $(JOBS))

perf-baseline: all
	@scripts/setup.sh perf
	$(PYTHON) -B scripts/gate/perf_check.py --build $(BUILD) --record

# Without the drivers, which leak by design, and with the tests that reach most of the C++ for their time.
# A processor whose best is AVX2 runs only those kernels, so no others are built for it.
sanitize: KERNELS = $(shell grep -qw avx2 /proc/cpuinfo && ! grep -qw avx512f /proc/cpuinfo && \
                            echo -march=native -DHWY_COMPILE_ONLY_STATIC)
sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize PACKAGE=OFF CMAKE_FLAGS="$(CMAKE_FLAGS) -DKMBENCH_SANITIZE=ON -DKMBENCH_CUDA=OFF \
	  -DKMBENCH_MPI=OFF -DKMBENCH_OPENGL=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-g1 $(KERNELS)'" \
	  ARGS="-R 'unit|tuned-cpu|compare|covtype|fit|quantize|run|tables|headers|formats|standardize' $(ARGS)"

.PHONY: cuda-builds
cuda-builds:
	scripts/cuda-builds.sh $(BUILD) $(JOBS) $(CUDA_VERSIONS)

.PHONY: wheel
wheel:
	scripts/wheel.sh $(BUILD) $(PYTHON)

.PHONY: arm-check arm-check-short
arm-check-short: configure
	@scripts/setup.sh arm
	scripts/arm-check.sh $(BUILD) $(JOBS) short

arm-check: arm-check-short
	scripts/arm-check.sh $(BUILD) $(JOBS) conformance $(ARGS)

clean:
	rm -rf $(BUILD)
