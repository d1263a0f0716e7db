#include "machine.h"

#include <algorithm>
#include <mutex>

#include "pinned.h"

namespace stand_in {
namespace {

struct Log {
  std::mutex mutex;
  std::string rejections;
  std::string taken;
  std::map<std::string, long long> calls;
};

thread_local Rejection& last_rejection = *new Rejection{CUDA_SUCCESS, ""};

}  // namespace

void require(bool condition, CUresult status, const char* reason) {
  if (!condition) throw Rejection{status, reason};
}

CUresult enter(const char* function, const std::function<void()>& body) {
  const std::scoped_lock lock(global<Log>().mutex);
  ++global<Log>().calls[function];
  try {
    body();
    finish_copies();
    return CUDA_SUCCESS;
  } catch (const Answer& answer) {
    return answer.status;
  } catch (const Rejection& rejection) {
    global<Log>().rejections += std::string(function) + ": " + rejection.reason + "\n";
    last_rejection = rejection;
    return rejection.status;
  }
}

void Clock::join(const Clock& other) {
  for (const auto& [stream, step] : other.steps_) steps_[stream] = std::max(steps_[stream], step);
}

bool Clock::has_seen(Time time) const {
  const auto found = steps_.find(time.stream);
  return time.step <= (found == steps_.end() ? 0 : found->second);
}

bool Clock::has_seen(const Clock& other) const {
  return std::ranges::all_of(
      other.steps_, [&](const auto& last) { return has_seen(Time{last.first, last.second}); });
}

extern "C" {

/// The rejections since the last call, one on each line. Tests ask, because a destructor in frit
/// cannot raise.
const char* stand_in_take_rejections() {
  Log& log = global<Log>();
  const std::scoped_lock lock(log.mutex);
  log.taken = std::move(log.rejections);
  log.rejections.clear();
  return log.taken.c_str();
}

/// How often a function has been called.
long long stand_in_count_calls(const char* function) {
  const std::scoped_lock lock(global<Log>().mutex);
  return global<Log>().calls[function];
}

CUresult cuGetErrorName(CUresult status, const char** name) {
#define NAMED(status) \
  {                   \
    status, #status   \
  }
  static const std::map<CUresult, const char*> names = {
      NAMED(CUDA_ERROR_INVALID_VALUE),   NAMED(CUDA_ERROR_OUT_OF_MEMORY),
      NAMED(CUDA_ERROR_NOT_INITIALIZED), NAMED(CUDA_ERROR_NO_DEVICE),
      NAMED(CUDA_ERROR_INVALID_DEVICE),  NAMED(CUDA_ERROR_INVALID_IMAGE),
      NAMED(CUDA_ERROR_INVALID_CONTEXT), NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
      NAMED(CUDA_ERROR_INVALID_HANDLE),  NAMED(CUDA_ERROR_ILLEGAL_STATE),
      NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), NAMED(CUDA_ERROR_MISALIGNED_ADDRESS),
      NAMED(CUDA_ERROR_LAUNCH_FAILED),   NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)};
  const auto found = names.find(status);
  *name = found == names.end() ? nullptr : found->second;
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult status, const char** text) {
  *text = status == last_rejection.status ? last_rejection.reason.c_str() : "from the stand-in";
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace stand_in
