#!/usr/bin/env bash
# Prints the folder of an environment with packages from conda-forge, which it makes if need be.
#   scripts/conda_environment.sh NAME PACKAGE...
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$PWD/build-conda/${1:?name the environment}
shift
if [[ $(cat "$folder/packages.txt" 2>/dev/null) != "$*" ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, which installs packages from conda-forge." >&2
    exit 1
  fi
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
  echo "$*" > "$folder/packages.txt"
fi
echo "$folder"
