#!/usr/bin/env bash
# Check the format and lint of all C and Python. Started by make lint.
set -euo pipefail
build=$1 openvino_headers=$2 jobs=$3

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

sources '*.c' '*.h' | xargs clang-format --dry-run --Werror

# The demo includes a generated header. So does the LightGBM example, whose model takes LightGBM to make.
mkdir -p "$build/demo"
"$build/onnxcc" models/digits.onnx -o "$build/demo/digits.c"
# CMake does not build these, so they are not in its list of commands.
sources 'bench/*.c' 'examples/demo/*.c' | xargs -P "$jobs" -I{} \
    clang-tidy --quiet {} -- -Wall -Wextra -Werror -isystem "$build/demo" -isystem "$openvino_headers"
sources '*.c' ':!bench' ':!examples' ':!tests/programs' | xargs -P "$jobs" -n 1 clang-tidy --quiet -p "$build"

.venv/bin/ruff check .
.venv/bin/ruff format --check .
sources '*.py' ':!tests' | xargs .venv/bin/mypy
