#include "loan.h"

#include <unistd.h>

#include <chrono>

#include "base/fail.h"
#include "base/interrupts.h"
#include "ops/core/operands.h"
#include "recipe.h"
#include "root_memory.h"
#include "runtime/blocking.h"

namespace frit::python {
namespace {

// Waiting polls, since a condition variable would neither hear Ctrl-C nor survive a fork.
constexpr std::chrono::microseconds kPause(100);
// A waiting thread may be held up itself, by a signal handler for instance.
constexpr int kPausesForWaitingThreads = 50;

void let_other_threads_run() {
  const runtime::BlockingScope blocking;
  std::this_thread::sleep_for(kPause);
}

class Counted {
 public:
  explicit Counted(int& count) : count_(++count) {}
  ~Counted() { --count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 private:
  int& count_;
};

}  // namespace

Loan::Loan(Handle& array, const graph::NodePtr& value) : value_(&value) {
  if (array.is_view() || array.number() != nullptr || array.value().node() != value) return;
  RootMemory& memory = array.memory();
  if (memory.sharing() != Sharing::Nobody) return;
  graph::NodePtr placeholder = Recipe::probe(value->type);
  placeholder->device = value->device;
  array.forget_views();
  array.value_ = Array(std::move(placeholder));
  memory.lent_in_ = getpid();
  memory.lent_to_ = std::this_thread::get_id();
  root_ = &array;
  is_open_ = true;
}

Loan::Loan(Loan&& other) noexcept
    : root_(std::exchange(other.root_, nullptr)),
      value_(other.value_),
      is_open_(std::exchange(other.is_open_, false)) {}

// A loop of calls would otherwise lend the value again before any other thread has woken.
Loan::~Loan() {
  if (root_ == nullptr) return;
  if (is_open_) close(*value_);
  const RootMemory& memory = root_->memory();
  for (int i = 0; i < kPausesForWaitingThreads && memory.waiting_threads_ > 0; ++i)
    let_other_threads_run();
}

void Loan::close(graph::NodePtr value) {
  const ops::Composition evaluate_nothing;
  root_->value_ = Array(std::move(value));
  root_->memory().lent_in_ = 0;
  is_open_ = false;
}

void Loan::repay(graph::NodePtr updated) {
  ensure(is_open_ && updated->type == root_->type(), "a loan was repaid wrongly");
  close(detached(std::move(updated)));
  ++root_->writes_;
}

void RootMemory::wait_for_loan() {
  if (!is_lent()) return;
  if (lent_in_ != getpid()) {
    fail(ErrorKind::Value, "another thread was updating this array when the process forked. ",
         "Let the update finish before the fork");
  }
  if (lent_to_ == std::this_thread::get_id()) {
    fail(ErrorKind::Value, "a signal handler used an array that is being updated in place. ",
         "Set a flag in the handler, and use the array once the call has returned");
  }
  const Counted waiting(waiting_threads_);
  while (is_lent()) {
    raise_if_interrupted();
    let_other_threads_run();
  }
}

}  // namespace frit::python
