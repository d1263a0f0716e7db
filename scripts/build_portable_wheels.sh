#!/usr/bin/env bash
# Builds the two wheels for x86-64 that install wherever glibc is 2.28 or newer: one for Python 3.11,
# and one for all later versions. The compiler, the old C library and LLVM come from conda-forge.
#   scripts/build_portable_wheels.sh FOLDER
set -euo pipefail

output=$(realpath --canonicalize-missing "${1:?name the folder for the wheels}")
cd "$(dirname "$0")/.."

tools=$(scripts/conda_environment.sh toolchain \
  gxx_linux-64=13 sysroot_linux-64=2.28 llvmdev=18 zlib zstd-static)
export CXX=$tools/bin/x86_64-conda-linux-gnu-g++
export CMAKE_ARGS="-DLLVM_CONFIG=$tools/bin/llvm-config"
# The C++ library of such old systems lacks C++20.
export LDFLAGS=-static-libstdc++
export AUDITWHEEL_PLAT=manylinux_2_28_x86_64

for version in 3.11 3.12; do
  python=$(scripts/conda_environment.sh python-$version python=$version)/bin/python
  PYTHON=$python scripts/build_wheel.sh "$output"
done
