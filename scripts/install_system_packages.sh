#!/usr/bin/env bash
# Names the Debian or Ubuntu packages that the build needs and lacks, and installs them.
#   scripts/install_system_packages.sh [FURTHER PACKAGE...]
set -euo pipefail

python=${PYTHON:-python3}
packages=(g++ cmake ninja-build ccache llvm-dev libgtest-dev zlib1g-dev libtinfo-dev libzstd-dev
  libopenblas0 ocl-icd-libopencl1 pocl-opencl-icd libclblast-dev opencl-c-headers oclgrind "$@")

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. The build needs the equivalents of:" \
    "${packages[*]} python3-dev python3-venv"
  exit 0
fi

# Debian 13 has no Oclgrind, so its tests are skipped there. A new system knows of no package yet.
is_unavailable() {
  [[ $1 == oclgrind ]] && apt-cache show llvm-dev &>/dev/null && ! apt-cache show "$1" &>/dev/null
}

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || is_unavailable "$package" || missing+=("$package")
done

# The interpreter may not be the system's, so ask it and not dpkg.
"$python" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null || true)
[[ -f $headers/Python.h ]] || missing+=(python3-dev)

((${#missing[@]} > 0)) || exit 0
echo "Installing the missing system packages: ${missing[*]}"
as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi
"${as_root[@]}" apt-get update --quiet
for i in "${!missing[@]}"; do
  if is_unavailable "${missing[i]}"; then unset "missing[i]"; fi
done
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install --quiet --yes --no-install-recommends "${missing[@]}"
