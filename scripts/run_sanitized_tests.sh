#!/usr/bin/env bash
# Runs the programs of cmake/Sanitizers.cmake. As under CTest, each test gets a process.
#   scripts/run_sanitized_tests.sh BUILD_FOLDER address|thread [GOOGLETEST_FILTER]
set -euo pipefail

build=${1:?name the build folder}
export program=$build/frit_tests_${2:?name the sanitizer}
export FRIT_FUZZ_COUNT=${FRIT_FUZZ_COUNT:-8}
# GCC 12's leak check can misjudge the size of a loaded library's thread-local storage, and crash.
export ASAN_OPTIONS=detect_stack_use_after_return=1:intercept_tls_get_addr=0
LSAN_OPTIONS=suppressions=$(realpath "$(dirname "$0")/../tests/cpp/expected_leaks.txt")
export LSAN_OPTIONS
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=die_after_fork=0

# The sanitizers wrap dlopen, which hides the search path by which NVRTC finds its other half.
nvrtc=$(sed -n 's|^real_nvrtc:FILEPATH=\(.*\)/.*|\1|p' "$build/CMakeCache.txt")
[[ -z $nvrtc ]] || export LD_LIBRARY_PATH=$nvrtc${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

run_test() {
  local output
  if output=$("$program" --gtest_filter="$1" 2>&1); then
    echo "passed in ${SECONDS} s: $1"
  else
    printf '%s\nFAILED: %s\n' "$output" "$1"
    return 1
  fi
}
export -f run_test

"$program" --gtest_list_tests --gtest_filter="${3:-*}" |
  awk '/^[^ ]+\.( |$)/ { suite = $1 } /^  / { print suite $1 }' |
  xargs --max-procs "${JOBS:-$(nproc)}" --max-args 1 bash -c 'run_test "$1"' run_test
