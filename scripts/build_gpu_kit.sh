#!/usr/bin/env bash
# Builds the folder that checks frit on an offline host with a GPU: see docs/cuda.md.
#   PYTHON  the host's version of Python, for which the wheel is built (default: any Python 3.12)
#   WHEEL   a wheel to take instead of building one
set -euo pipefail
cd "$(dirname "$0")/.."

kit=gpu-kit
limit_bytes=55000000

# A name on the PATH may be a version manager's shim for a Python that is installed but not chosen.
find_python() {
  local candidate
  while read -r candidate; do
    "$candidate" -c 'import ensurepip, sys; assert sys.version_info[:2] == (3, 12)' \
      </dev/null 2>/dev/null && echo "$candidate" && return
  done < <(
    type -a -p python3.12 python3 || true
    printf '%s\n' "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python
    uv python find 3.12 2>/dev/null
  )
  return 1
}

if [[ -z ${PYTHON:-} ]] && ! PYTHON=$(find_python); then
  echo "The kit needs Python 3.12. Install it, and run: make gpu-kit KIT_PYTHON=/path/to/python" >&2
  exit 1
fi
if ! "$PYTHON" --version; then
  echo "$PYTHON does not run. Give KIT_PYTHON the full path of one that does, or leave it out." >&2
  exit 1
fi
export PYTHON

rm -rf $kit
mkdir -p $kit/wheels
if [ -n "${WHEEL:-}" ]; then
  cp "$WHEEL" $kit/wheels
else
  scripts/build_wheel.sh $kit/wheels
fi
# What the host lacks: all that frit needs but NumPy, the benchmark's data, and a test reference.
download=("$PYTHON" -m pip download --quiet --disable-pip-version-check --only-binary :all:
  --dest "$kit/wheels")
"${download[@]}" $kit/wheels/frit-*.whl
"${download[@]}" --no-deps arch mpmath
rm $kit/wheels/numpy-*.whl

cp scripts/run_gpu_kit.py $kit/run.py
git ls-files -z pyproject.toml tests/gpu tests/python | xargs -0 cp --parents --target-directory $kit
strip -o $kit/frit_tests build/tests/cpp/frit_tests
xz --x86 --lzma2 $kit/frit_tests

bytes=$(du --summarize --bytes $kit | cut -f1)
echo "$kit: $((bytes / 1000000)) MB. Copy it to the host, and run: python3 $kit/run.py"
if ((bytes >= limit_bytes)); then
  echo "That is over the limit of $((limit_bytes / 1000000)) MB." >&2
  exit 1
fi
