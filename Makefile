# The front door. CMake does the building.
BUILD ?= build
PROFILE ?= standard
RESULTS ?= results/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
ARGS ?=
PYTHON ?= $(shell scripts/find-python.sh)

.PHONY: all configure bench fetch test lint sanitize clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target kmbench

configure:
	@scripts/setup.sh build
	@cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS)

bench: all
	$(BUILD)/kmbench run --profile $(PROFILE) --out $(RESULTS) $(ARGS)

fetch: all
	$(BUILD)/kmbench fetch

.PHONY: peers
peers:
	@GPU="$(GPU)" scripts/peers/install.sh "$(BUILD)" "$(VENV)"

test:
	@scripts/setup.sh build test
	@$(MAKE) configure
	@cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure $(ARGS)

lint: configure
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize CMAKE_FLAGS="$(CMAKE_FLAGS) -DKMBENCH_SANITIZE=ON -DKMBENCH_CUDA=OFF \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1"

clean:
	rm -rf $(BUILD)
