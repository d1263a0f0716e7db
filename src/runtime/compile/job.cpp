#include "runtime/compile/job.h"

#include <pthread.h>
#include <unistd.h>

#include <sys/syscall.h>
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/interrupts.h"
#include "base/poll_scope.h"
#include "base/system_limits.h"
#include "frit/cancellation.h"
#include "frit/error.h"
#include "frit/runtime.h"
#include "runtime/blocking.h"

namespace frit::runtime {
namespace {

// Even on one core, the caller then keeps a third of its speed.
constexpr int kMostUnattendedJobs = 2;
// LLVM ends the process if it runs out of memory. Under a `ulimit`, it runs beside the caller's
// allocations only with this much to spare.
constexpr std::int64_t kHeadroomBytes = 1 << 30;

// Everything here is atomic, and waiting is sleeping: a forked child could inherit a lock that is
// held, or a condition variable with waiters that it does not have.
std::atomic<int> threads = 0;
// The threads that are between two polls, and the calls of `fork` and `exit` that wait for them.
std::atomic<int> working = 0;
std::atomic<int> holders = 0;
// Jobs of an earlier generation have lost their threads.
std::atomic<int> generation = 0;
std::atomic<bool> is_halted = false;
constinit thread_local bool has_halted_here = false;

// Each nap is a small share of the time so far, so a short wait ends promptly.
void sleep_until(FunctionRef<bool()> is_over) {
  using std::chrono::microseconds;
  constexpr microseconds kLongestNap{5000};
  for (microseconds nap{50}; !is_over(); nap = std::min(nap + (nap / 25), kLongestNap))
    std::this_thread::sleep_for(nap);
}

void begin_working() {
  for (++working; holders > 0; ++working) {
    --working;
    sleep_until([] { return holders == 0; });
  }
}

void hold_jobs() {
  ++holders;
  sleep_until([] { return working == 0; });
}

void forget_threads() {
  threads = working = 0;
  holders = is_halted ? 1 : 0;
  ++generation;
}

// What is registered last runs first. So `fork` holds the jobs before it takes the locks that they
// need on the way to a poll, and `exit` before it destroys the statics that exist by now.
void register_handlers() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(hold_jobs, [] { --holders; }, forget_threads);
    std::atexit(halt_jobs);
  });
}

// `exit` destroys its own thread's variables first, and so before the statics that are made later.
struct HaltOnExit {
  HaltOnExit() = default;
  HaltOnExit(const HaltOnExit&) = delete;
  HaltOnExit& operator=(const HaltOnExit&) = delete;
  ~HaltOnExit() {
    if (syscall(SYS_gettid) == getpid()) halt_jobs();
  }
};

[[maybe_unused]] const bool kMainThreadHalts = [] {
  static thread_local const HaltOnExit halt;
  return true;
}();

bool can_afford_thread() {
  try {
    require_headroom(kHeadroomBytes, "for a thread");
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Job::Job() : generation_(generation) {}

void Job::start(const std::function<void()>& work) {
  register_handlers();
  if (!has_halted_here && can_afford_thread()) {
    ++threads;
    try {
      std::thread(&Job::serve, shared_from_this(), work).detach();
      return;
    } catch (const std::exception&) {
      --threads;
    }
  }
  // A poll could wait for an interpreter's lock, while the thread that has it waits to fork.
  const Uninterruptible without_polls;
  if (!has_halted_here) begin_working();
  attempt(work);
  is_done_ = true;
  if (!has_halted_here) --working;
}

void Job::serve(const std::function<void()>& work) {
  has_begun_ = pthread_getcpuclockid(pthread_self(), &clock_) == 0;
  begin_working();
  {
    const auto at_poll = [this] {
      --working;
      begin_working();
      if (is_cancelled_) throw Cancelled();
    };
    const PollScope polls(at_poll);
    attempt(work);
  }
  is_done_ = true;
  --threads;
  --working;
}

void Job::attempt(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

bool Job::has_ended() const { return is_done_ || generation_ != generation; }

double Job::processor_seconds() const {
  timespec used{};
  if (!has_begun_ || clock_gettime(clock_, &used) != 0) return 0;
  return static_cast<double>(used.tv_sec) + (1e-9 * static_cast<double>(used.tv_nsec));
}

bool Job::wait(double seconds) const {
  const auto is_over = [&] { return has_ended() || processor_seconds() >= seconds; };
  if (is_over()) return has_ended();
  const BlockingScope blocking;
  sleep_until([&] {
    raise_if_interrupted();
    return is_over();
  });
  return has_ended();
}

bool Job::outcome() const {
  if (!is_done_) return false;
  if (failure_) std::rethrow_exception(failure_);
  return true;
}

void run_as_job(const std::function<void()>& work) {
  for (bool is_done = false; !is_done;) {
    const auto job = std::make_shared<Job>();
    job->start(work);
    try {
      job->wait(kForever);
    } catch (...) {
      job->cancel();
      throw;
    }
    is_done = job->outcome();
  }
}

bool has_room_for_job() { return !is_halted && threads < kMostUnattendedJobs; }

void halt_jobs() {
  has_halted_here = true;
  if (is_halted.exchange(true)) return;
  hold_jobs();
  ++generation;
}

}  // namespace frit::runtime

void frit::wait_for_compiles() {
  const runtime::BlockingScope blocking;
  runtime::sleep_until([] {
    raise_if_interrupted();
    return runtime::threads == 0 || runtime::is_halted;
  });
}
