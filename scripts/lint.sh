#!/usr/bin/env bash
# Check the format and lint of all C and Python. Started by make lint.
set -euo pipefail
build=$1 openvino_headers=$2 jobs=$3

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

sources '*.c' '*.h' | xargs clang-format --dry-run --Werror

# The demo and the Lambda example include a generated header. So does the LightGBM example, whose model takes LightGBM to make.
mkdir -p "$build/demo"
"$build/onnxcc" models/digits.onnx -o "$build/demo/digits.c"
# CMake does not build these, so they are not in its list of commands.
sources 'bench/*.c' ':!bench/gpu_start.c' 'examples/demo/*.c' 'examples/lambda/*.c' | xargs -P "$jobs" -I{} \
    clang-tidy --quiet {} -- -Wall -Wextra -Werror -isystem "$build/demo" -isystem "$openvino_headers"
sources '*.c' ':!bench' ':!examples' ':!tests/programs' ':!tests/cuda' | xargs -P "$jobs" -n 1 clang-tidy --quiet -p "$build"
toolkit_headers=${CUDA_HOME:-/usr/local/cuda}/include
if [ -d "$toolkit_headers" ]; then
    sources 'tests/cuda/*.c' | xargs -P "$jobs" -I{} clang-tidy --quiet {} -- -D_GNU_SOURCE -isystem "$toolkit_headers" \
        $(pkg-config --cflags glib-2.0 | sed 's/-I/-isystem /g')
fi

.venv/bin/ruff check .
.venv/bin/ruff format --check .
sources '*.py' ':!tests' | xargs .venv/bin/mypy
