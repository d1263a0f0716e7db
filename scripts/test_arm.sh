#!/usr/bin/env bash
# Cross-builds the C++ tests for AArch64 on Debian, and runs them under QEMU.
#   scripts/test_arm.sh [OPTIONS FOR CTEST]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_system_packages.sh g++-aarch64-linux-gnu qemu-user
llvm=llvm-$(llvm-config --version | cut --delimiter . --fields 1)
root=$PWD/build-arm/root

# The Arm packages are unpacked here, so that the system does not get a second architecture.
if [[ ! -d $root ]]; then
  downloads=$PWD/build-arm/downloads
  mkdir -p "$downloads/lists/partial"
  apt=(apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$downloads/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$downloads")
  "${apt[@]}" update
  (cd "$downloads" && "${apt[@]}" download "$llvm" "$llvm-dev" libgtest-dev libgmock-dev zlib1g \
    zlib1g-dev libzstd1 libzstd-dev libtinfo6 libncurses-dev libz3-4 libopenblas0-pthread libgfortran5)
  mkdir -p "$downloads/root/usr/lib"
  for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$downloads/root"; done
  [[ ! -d $downloads/root/lib ]] || cp --archive "$downloads/root/lib/." "$downloads/root/usr/lib"
  # Some of the links for the linker are absolute.
  libraries=$downloads/root/usr/lib/aarch64-linux-gnu
  for link in $(find "$libraries" -maxdepth 1 -lname '/*' -printf '%f\n'); do
    ln --symbolic --force "$(basename "$(readlink "$libraries/$link")")" "$libraries/$link"
  done
  mv "$downloads/root" "$root"
  rm -r "$downloads"
fi

jobs=${JOBS:-$(nproc)}
cmake -S . -B build-arm -G Ninja --no-warn-unused-cli --toolchain cmake/CrossAArch64.cmake -DFRIT_TESTS=ON \
  "-DLLVM_CONFIG=$root/usr/lib/$llvm/bin/llvm-config"
cmake --build build-arm --parallel "$jobs"
# QEMU 7.2 cannot start a thread in the child of a process that had several. Tests set their own count.
FRIT_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
  ctest --test-dir build-arm --parallel "$jobs" --output-on-failure --no-tests=error "$@"
