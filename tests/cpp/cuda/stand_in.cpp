#include "cuda/stand_in.h"

#include <unistd.h>

#include <cstdlib>

#include "backends/cuda/context.h"
#include "backends/cuda/discover.h"

namespace frit::cuda {
namespace {

constexpr const char* kTakeRejections = "stand_in_take_rejections";

}  // namespace

std::string_view use_stand_in() {
  if (access(FRIT_STAND_IN "/libcuda.so.1", F_OK) != 0)
    return "the stand-in needs the CUDA 13 headers and NVRTC, which `make setup` installs";
  setenv("FRIT_CUDA_PATH", FRIT_STAND_IN, 1);
  if (discover().drivers.empty() || api().library.find(kTakeRejections) == nullptr)
    return "an earlier test in this process has looked for CUDA: use ctest, or a filter";
  return "";
}

std::string take_rejections() { return Function<const char*()>(api().library, kTakeRejections)(); }

std::int64_t CallCounter::total() const {
  const Function<long long(const char*)> count_calls(api().library, "stand_in_count_calls");
  std::int64_t calls = 0;
  for (const char* function : functions_) calls += count_calls(function);
  return calls;
}

}  // namespace frit::cuda
