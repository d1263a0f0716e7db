#include "base/interrupts.h"
#include "base/poll_scope.h"

#include <atomic>
#include <ctime>
#include <exception>
#include <utility>

#include "frit/cancellation.h"

namespace frit {

/// One thread's state. Its workers use the atomics, and read what cannot change while they run.
struct Watch {
  std::atomic<bool> is_stopping = false;
  std::atomic<bool> workers_poll = false;
  const CancellationScope* scope = nullptr;
  const FunctionRef<void()>* at_poll = nullptr;
  int uninterruptible_scopes = 0;
  bool is_in_hook = false;
  std::int64_t next_hook_milliseconds = 0;
  /// Set on a worker.
  Watch* employer = nullptr;
};

namespace {

// The hook may wait 5 ms for an interpreter's lock, if other threads are busy.
constexpr std::int64_t kMillisecondsBetweenHooks = 100;

void (*signal_hook)() = nullptr;
constinit thread_local Watch own;
thread_local std::exception_ptr raised_by_hook;

// Four times as fast to read as the precise clock.
std::int64_t coarse_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

void run_hook(Watch& watch, FunctionRef<void()> hook) noexcept {
  watch.is_in_hook = true;
  try {
    hook();
  } catch (...) {
    raised_by_hook = std::current_exception();
    watch.is_stopping = true;
  }
  watch.is_in_hook = false;
}

void run_hooks(Watch& watch) noexcept {
  if (signal_hook != nullptr && coarse_milliseconds() >= watch.next_hook_milliseconds) {
    run_hook(watch, signal_hook);
    watch.next_hook_milliseconds = coarse_milliseconds() + kMillisecondsBetweenHooks;
  }
  if (watch.at_poll != nullptr && !watch.is_stopping) run_hook(watch, *watch.at_poll);
}

}  // namespace

bool should_stop() noexcept {
  Watch& mine = own;
  // A handler may compute too, and must leave the state of the suspended computation alone.
  if (mine.is_in_hook || mine.uninterruptible_scopes > 0) return false;
  Watch& watch = mine.employer != nullptr ? *mine.employer : mine;
  if (watch.is_stopping) return true;
  if (watch.scope != nullptr && watch.scope->is_cancelled()) {
    watch.is_stopping = true;
  } else if (mine.employer == nullptr) {
    run_hooks(watch);
  } else if (!watch.workers_poll) {
    watch.workers_poll = true;
  }
  return watch.is_stopping;
}

void raise_if_interrupted() {
  if (!should_stop()) return;
  own.is_stopping = false;
  if (raised_by_hook) std::rethrow_exception(std::exchange(raised_by_hook, nullptr));
  throw Cancelled();
}

Uninterruptible::Uninterruptible(bool applies) : applies_(applies) {
  if (applies_) ++own.uninterruptible_scopes;
}

Uninterruptible::~Uninterruptible() {
  if (applies_) --own.uninterruptible_scopes;
}

PollScope::PollScope(FunctionRef<void()> at_poll)
    : at_poll_(at_poll), enclosing_(std::exchange(own.at_poll, &at_poll_)) {}

PollScope::~PollScope() { own.at_poll = enclosing_; }

void set_signal_hook(void (*run_handlers)()) { signal_hook = run_handlers; }

bool is_handling_signal() { return own.is_in_hook; }

Watch* current_watch() {
  if (own.is_in_hook || own.uninterruptible_scopes > 0) return nullptr;
  own.workers_poll.store(false, std::memory_order_relaxed);
  return &own;
}

void work_for(Watch* watch) {
  own.employer = watch;
  own.uninterruptible_scopes = watch == nullptr ? 1 : 0;
}

void poll_for_workers() noexcept {
  if (own.workers_poll) should_stop();
}

CancellationScope::CancellationScope(CancellationToken token)
    : token_(std::move(token)), enclosing_(std::exchange(own.scope, this)) {}

CancellationScope::~CancellationScope() { own.scope = enclosing_; }

bool CancellationScope::is_cancelled() const noexcept {
  return token_.is_cancelled() || (enclosing_ != nullptr && enclosing_->is_cancelled());
}

}  // namespace frit
