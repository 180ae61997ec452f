# A thin layer over CMake. Each target first installs what it lacks.
#
#   make               build build/onnxcc
#   make demo          compile a trained model, and print a prediction from C
#   make test          unit and end-to-end tests, also under AddressSanitizer and UBSan
#   make lint          clang-format, clang-tidy, ruff and mypy
#   make operators     bring the tables in docs/operators.md up to date
#   make test-backend  ONNX's backend suite, built as users build (slow); CASES='conv*' picks some
#   make test-backend-arm  the same on AArch64, under QEMU (slow)
#   make test-suite    real networks against ONNX Runtime (slow; installs PyTorch)
#   make test-models   published networks from Hugging Face, Keras and torchvision (slower; installs TensorFlow too)
#   make test-tabular  pipelines from scikit-learn, LightGBM, XGBoost and CatBoost (slow; installs those)
#   make test-cuda     real networks and the backend suite for --target cuda, on the CPU (slow; needs the CUDA toolkit)
#   make test-deploy   packages and other toolchains (slow; installs and removes the Debian package)
#   make test-platforms  the float and int8 suites in WebAssembly and on AArch64 (slow); PLATFORMS=wasm picks one
#   make test-toolchains  no warning in MinGW, TinyCC, or the newest GCC and Clang (slow; needs micromamba)
#   make gpu-check     answers, compute-sanitizer and times on a GPU; first run make portable, on any machine
#   make portable      build build/portable/onnxcc, which needs only the C library
#   make package       build the Debian package, build/onnxcc_VERSION_ARCHITECTURE.deb
#   make fuzz          random graphs against ONNX Runtime; resumes from build/fuzz.jsonl, and GRAPHS sets how many
#   make fuzz-generated  hostile inputs to the generated code, under the sanitizers (slow); CASES picks some
#   make fuzz-compiler  damaged models under libFuzzer, for an hour or FUZZ_SECONDS; resumes from build/fuzz-compiler
#   make bench         time against ONNX Runtime and OpenVINO; docs/performance.md lists the variables

BUILD ?= build
JOBS ?= 2
GRAPHS ?= 10000
FUZZ_SECONDS ?= 3600
TORCH_PYTHON ?= python3

export ONNXCC := $(abspath $(BUILD)/onnxcc)
export ONNXCC_SANITIZED := $(abspath $(BUILD)/sanitize/onnxcc)
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1

INSTALL_PACKAGES := scripts/install-packages.sh
BUILD_PACKAGES := gcc libc6-dev cmake ninja-build pkg-config libglib2.0-dev libprotobuf-c-dev protobuf-c-compiler \
    libjansson-dev python3-dev
CORTEX_PACKAGES := gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm
AARCH64_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
WASM_PACKAGES := clang lld wasi-libc libclang-rt-dev-wasm32 nodejs
TEST_PACKAGES := locales check tcc llvm libomp-dev g++ libclang-rt-dev $(AARCH64_PACKAGES) \
    groff-base zsh fish libopenblas-dev $(WASM_PACKAGES) $(CORTEX_PACKAGES)
DEPLOY_PACKAGES := chromium dpkg-dev file git
LINT_PACKAGES := check clang-format clang-tidy git

PYTHON := .venv/bin/python
OPENVINO := .venv/peers/openvino
OLDER_ONNX := .venv/peers/onnx

.PHONY: all demo test lint operators test-backend test-suite test-models test-tabular test-cuda test-deploy portable package \
    test-backend-arm test-toolchains test-platforms gpu-check fuzz fuzz-compiler fuzz-generated bench
.DELETE_ON_ERROR:
# apt and pip cannot run twice at once; Ninja and pytest bring their own parallelism.
.NOTPARALLEL:

# $(call cmake_build,DIRECTORY,OPTIONS)
cmake_build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)

all:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	$(call cmake_build,$(BUILD),-DONNXCC_PYTHON=ON)

demo: all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/onnxcc models/digits.onnx -o $(BUILD)/demo/digits.c
	cc -O2 -I$(BUILD)/demo examples/demo/main.c $(BUILD)/demo/digits.c -lm -o $(BUILD)/demo/demo
	$(BUILD)/demo/demo

test: .venv/installed $(OLDER_ONNX)/installed
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(call cmake_build,$(BUILD),-DONNXCC_WERROR=ON -DONNXCC_PYTHON=ON)
	$(call cmake_build,$(BUILD)/sanitize,-DONNXCC_WERROR=ON -DONNXCC_SANITIZE=ON)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error
	ctest --test-dir $(BUILD)/sanitize --output-on-failure --no-tests=error
	$(PYTHON) -m pytest -n $(JOBS) tests --ignore tests/suite --ignore tests/models --ignore tests/tabular \
	    --ignore tests/deploy

lint: .venv/installed $(OPENVINO)/installed
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(LINT_PACKAGES)
	$(call cmake_build,$(BUILD),-DONNXCC_WERROR=ON)
	scripts/lint.sh $(BUILD) $(OPENVINO)/include $(JOBS)

operators: all
	sed -i '/^### ai.onnx$$/,$$d' docs/operators.md
	$(BUILD)/onnxcc --operators >> docs/operators.md

backend_suite = $(PYTHON) -m tests.backend --jobs $(JOBS) $(foreach glob,$(CASES),'$(glob)')

test-backend: all .venv/installed $(OLDER_ONNX)/installed
	PYTHONPATH=$(dir $(OLDER_ONNX)):python $(backend_suite); older=$$?; PYTHONPATH=python $(backend_suite) && exit $$older

test-backend-arm: all .venv/installed
	@$(INSTALL_PACKAGES) $(AARCH64_PACKAGES)
	PYTHONPATH=python $(backend_suite) --aarch64

# $(call make_models,SELECTION) exports the scripted models that the selection needs.
make_models = files=$$($(PYTHON) -m models.catalogue $(1)) && $(MAKE) --no-print-directory -s .venv/installed $$files

test-suite: all .venv/installed
	@$(INSTALL_PACKAGES) $(CORTEX_PACKAGES)
	@$(call make_models,core tiny)
	$(PYTHON) -m pytest -n $(JOBS) tests/suite

HUB_MODELS := $(patsubst %,build/models/%/model.onnx,minilm minilm_quantized piper distilgpt2 whisper_encoder \
    whisper_decoder vit detr detector)
KERAS_MODELS := $(patsubst %,build/models/%/model.onnx,keras_convolutional keras_recurrent)

# One at a time, since the larger ones need gigabytes to build.
test-models: all .venv/installed $(HUB_MODELS) $(KERAS_MODELS)
	$(PYTHON) -m pytest tests/models

test-tabular: all .venv-tabular/installed
	@$(INSTALL_PACKAGES) locales
	.venv-tabular/bin/python -m pytest -n $(JOBS) tests/tabular

test-cuda: all .venv/installed
	@$(INSTALL_PACKAGES) g++ tcc
	@$(call make_models,suite forest_small)
	$(PYTHON) -m pytest -n $(JOBS) tests/cuda/networks.py
	PYTHONPATH=python $(PYTHON) -m tests.cuda $(PYTHON) -m tests.cuda.backend --jobs $(JOBS) \
	    --log $(BUILD)/cuda-backend.jsonl $(addprefix --sample=,$(SAMPLE)) $(foreach glob,$(CASES),'$(glob)')

test-deploy: all .venv/installed .venv-dask/installed
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES) $(DEPLOY_PACKAGES)
	$(PYTHON) -m pytest tests/deploy

test-platforms: all .venv/installed
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES)
	@$(call make_models,suite int8)
	$(PYTHON) -m pytest -n $(JOBS) tests/suite/platforms.py -k '$(PLATFORMS)'

portable:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	$(call cmake_build,$(BUILD)/static,-DONNXCC_STATIC=ON -DBUILD_TESTING=OFF)
	install -D --strip $(BUILD)/static/onnxcc $(BUILD)/portable/onnxcc

package: all
	@$(INSTALL_PACKAGES) dpkg-dev file
	cd $(BUILD) && cpack

test-toolchains: all .venv/installed $(BUILD)/newest/bin/clang
	@$(INSTALL_PACKAGES) gcc-mingw-w64-x86-64-win32 libnewlib-dev tcc
	NEWEST_COMPILERS=$(abspath $(BUILD)/newest) $(PYTHON) -m pytest -n $(JOBS) tests/deploy/toolchains.py

$(BUILD)/newest/bin/clang:
	micromamba create --yes --quiet --prefix $(abspath $(BUILD)/newest) --channel conda-forge gcc_impl_linux-64 clang

# It builds and installs nothing, so that it runs on a borrowed machine with no network.
gpu-check:
	$(TORCH_PYTHON) -W ignore -m bench.gpu --onnxcc $(BUILD)/portable/onnxcc $(GPU_CHECK_FLAGS) $(MODELS)

fuzz: all .venv/installed
	$(call cmake_build,$(BUILD)/sanitize,-DONNXCC_SANITIZE=ON)
	$(PYTHON) -m tests.fuzz --graphs $(GRAPHS) --jobs $(JOBS) --log $(BUILD)/fuzz.jsonl

fuzz-generated: all .venv/installed
	@$(INSTALL_PACKAGES) clang lld libclang-rt-dev libomp-dev g++
	$(PYTHON) -m tests.hostile.generated --jobs $(JOBS) --folder $(BUILD)/fuzz-generated \
	    $(foreach glob,$(CASES),'$(glob)')

fuzz-compiler: all .venv/installed $(OLDER_ONNX)/installed
	@$(INSTALL_PACKAGES) check clang libclang-rt-dev llvm tcc $(AARCH64_PACKAGES) $(CORTEX_PACKAGES)
	cmake -S . -B $(BUILD)/$@ -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DONNXCC_SANITIZE=ON -DONNXCC_FUZZ=ON
	cmake --build $(BUILD)/$@ --target fuzzer
	$(PYTHON) -m tests.hostile.compiler --seconds $(FUZZ_SECONDS) --jobs $(JOBS) $(BUILD)/$@

bench_parts = PYTHONPATH=python $(PYTHON) -m bench $(addprefix --part=,$(PARTS))

bench: all .venv/installed $(BUILD)/bench/race $(BUILD)/bench/start_onnxruntime \
    $(if $(filter all portable,$(PARTS)),.venv-emx/installed) \
    $(if $(filter all operators,$(PARTS)),build/models/operators/made) \
    $(if $(filter all forests,$(PARTS)),.venv-tabular/installed)
	@$(INSTALL_PACKAGES) locales $(if $(filter all clang,$(PARTS)),clang) \
	    $(if $(filter growth,$(PARTS)),time) \
	    $(if $(filter all cortex,$(PARTS)),gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm)
	@files=$$($(bench_parts) --list-models $(MODELS)) && $(MAKE) --no-print-directory -s .venv/installed $$files
	@$(bench_parts) --build $(BUILD) --onnxcc-flags='$(ONNXCC_FLAGS)' --cc-flags='$(CC_FLAGS)' \
	    $(addprefix --shape=,$(SHAPES)) $(addprefix --seconds=,$(DURATION)) $(addprefix --scale=,$(SCALE)) $(MODELS)

build/models/%.onnx: models/networks.py models/unseen.py models/export.py | .venv-export/installed
	@echo "Exporting $@"
	.venv-export/bin/python -W ignore -m models.export $@

build/models/operators/made: $(wildcard models/operators*.py) | .venv/installed
	@rm -rf $(@D) && mkdir -p $(@D)
	$(PYTHON) -m models.operators $(@D)
	@touch $@

QUANTIZED_MODELS := $(patsubst %,build/models/%_int8.onnx,mobilenet_v2 resnet50 minilm qoperator per_tensor)

$(wordlist 1,3,$(QUANTIZED_MODELS)): build/models/%_int8.onnx: build/models/%_dynamo.onnx
build/models/qoperator_int8.onnx: build/models/squeezenet1_1.onnx
build/models/per_tensor_int8.onnx: build/models/unet.onnx
$(QUANTIZED_MODELS): models/quantize.py | .venv/installed
	@echo "Quantizing $@"
	$(PYTHON) -m models.quantize $(filter %.onnx,$^) $@

# Without the published file there is no model, and what needs it is skipped.
published_tflite = $(wildcard $(shell $(PYTHON) -c 'from models.catalogue import PUBLISHED; print(PUBLISHED)')/$(1).tflite)

build/models/mlperf_%_int8.onnx: | .venv/installed .venv-keras/installed
	$(foreach file,$(call published_tflite,mlperf_$*_int8),mkdir -p $(@D) && \
	    .venv-keras/bin/python -W ignore -m tf2onnx.convert --opset 15 --tflite $(file) --output $@)

$(HUB_MODELS): models/hub.py | .venv-export/installed
	.venv-export/bin/python -W ignore -m models.hub $(@D)

TABULAR_MODELS := $(patsubst %,build/models/%.onnx,forest_small forest_large random_forest xgboost_classes \
    pipeline_linear pipeline_svm pipeline_neighbours pipeline_tfidf)

$(TABULAR_MODELS): models/tabular.py models/tables.py | .venv-tabular/installed
	.venv-tabular/bin/python -W ignore -m models.tabular $@

$(KERAS_MODELS): models/from_keras.py | .venv-keras/installed
	.venv-keras/bin/python -W ignore -m models.from_keras $(@D)

# The peers' libraries come from their wheels. ONNX Runtime's is not stored under the name that the loader asks for.
$(BUILD)/bench/race: $(filter-out bench/start.c bench/gpu_start.c bench/tree_compilers.c,$(wildcard bench/*.[ch])) .venv/installed $(OPENVINO)/installed
	@mkdir -p $(@D)
	ln -sf $(abspath .venv)/lib/python*/site-packages/onnxruntime/capi/libonnxruntime.so.* $(@D)/libonnxruntime.so.1
	gcc -O2 -march=native -Wall -Wextra -isystem $(OPENVINO)/include $(filter %.c,$^) -o $@ -rdynamic -ldl \
	    $(@D)/libonnxruntime.so.1 $(OPENVINO)/libs/libopenvino_c.so.* \
	    -Wl,-rpath,$(abspath $(@D)):$(abspath $(OPENVINO)/libs)

$(BUILD)/bench/start_onnxruntime: bench/start.c bench/course.c bench/onnxruntime.c $(BUILD)/bench/race
	gcc -O2 -DCONTESTANT=onnxruntime_contestant $(filter %.c,$^) -o $@ $(@D)/libonnxruntime.so.1 \
	    -Wl,-rpath,$(abspath $(@D))

.venv-dask/installed: requirements/dask.txt
.venv-emx/installed: requirements/emx.txt
.venv/installed: requirements/test.txt
.venv-export/installed: requirements/export.txt
.venv-keras/installed: requirements/keras.txt
.venv-tabular/installed: requirements/tabular.txt
.venv/installed $(patsubst %,.venv-%/installed,dask emx export keras tabular):
	@$(INSTALL_PACKAGES) python3 python3-venv
	@echo "Installing with pip into $(@D):" $$(grep -v '^#' $<)
	@python3 -m venv $(@D)
	@$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

$(OPENVINO)/installed: requirements/openvino.txt
$(OLDER_ONNX)/installed: requirements/older-onnx.txt
$(OPENVINO)/installed $(OLDER_ONNX)/installed: | .venv/installed
	@echo "Installing with pip into $(dir $(@D)):" $$(grep -v '^#' $<)
	@.venv/bin/pip install --quiet --no-deps --upgrade --target $(dir $(@D)) --requirement $<
	@touch $@
