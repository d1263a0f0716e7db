#include "runtime/compile/tiering.h"

#include <utility>

#include "backends/reference/reference.h"
#include "base/poll_scope.h"
#include "base/stopwatch.h"

namespace frit::runtime {
namespace {

// A call waits for a compile no longer than this, plus this share of its own estimated time in the
// reference engine. Nobody notices the first, and the second is won back at once.
constexpr double kUnnoticedSeconds = 0.05;
constexpr double kWaitingShare = 0.5;
constexpr double kOverdueShare = 2;
constexpr double kFirstRunCaution = 6;
// `jit` says that a function will be called often. Its time so far counts this many times, and a
// second call is reason enough for a compile up to this long.
constexpr double kJitForesight = 10;
constexpr double kCheapCompileSeconds = 0.25;

constinit thread_local bool is_waiting = false;

// Ends a run in the reference engine, which then leaves its arguments as they were.
struct CompileEnded {};

}  // namespace

device::Outputs Tiering::run(std::span<const device::Argument> arguments, double seconds,
                             Caller caller) {
  std::shared_ptr<Job> job = variants_.job();
  const device::LoadedPlan* plan = variants_.find({});
  const double patience = patience_for(seconds, caller);
  if (plan == nullptr && !job && is_worth_compiling(seconds, caller) &&
      (has_room_for_job() || cost_.compile_seconds() < patience)) {
    job = variants_.start_job();
  }
  if (job && job->wait(patience)) plan = variants_.collect(std::exchange(job, nullptr));
  if (plan != nullptr) return plan->run(arguments);

  // No estimate knows the length of a loop that ends on a condition, so the clock decides too.
  const Stopwatch stopwatch;
  const auto at_poll = [&] {
    // Near its expected end, a run is quicker to finish than to start again.
    const double share = stopwatch.seconds() / seconds;
    if (share > kWaitingShare && share < kOverdueShare) return;
    if (job ? job->has_ended() : variants_.find({}) != nullptr) throw CompileEnded{};
    if (!job && has_room_for_job() && is_worth_compiling(stopwatch.seconds(), caller))
      job = variants_.start_job();
  };
  try {
    const PollScope polls(at_poll);
    device::Outputs outputs = reference::run(program_, arguments);
    seconds_spent_.fetch_add(stopwatch.seconds(), std::memory_order_relaxed);
    return outputs;
  } catch (const CompileEnded&) {
    return run(arguments, seconds, caller);
  }
}

// Plain code is measured against NumPy, which waits for nothing.
double Tiering::patience_for(double seconds, Caller caller) const {
  if (is_waiting) return kForever;
  const double earned = kWaitingShare * seconds;
  if (caller == Caller::Jit) return kUnnoticedSeconds + earned;
  return earned > kFirstRunCaution * cost_.compile_seconds() ? earned : 0;
}

// Compiling as late as this never costs more than the time that was lost without it.
bool Tiering::is_worth_compiling(double seconds, Caller caller) const {
  const double spent = seconds_spent_.load(std::memory_order_relaxed);
  const double compile = cost_.compile_seconds();
  if (caller != Caller::Jit && spent > 0) return spent + seconds > compile;
  // Plain work that has not come before may not come again, and the compiler takes a core from it.
  if (caller != Caller::Jit)
    return seconds - (kOverdueShare * cost_.traffic_seconds()) > kFirstRunCaution * compile;
  return is_waiting || (spent > 0 && compile < kCheapCompileSeconds) ||
         kJitForesight * (spent + seconds) > compile;
}

WaitForCompiles::WaitForCompiles() : was_waiting_(std::exchange(is_waiting, true)) {}

WaitForCompiles::~WaitForCompiles() { is_waiting = was_waiting_; }

}  // namespace frit::runtime
