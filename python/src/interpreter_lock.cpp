#include "interpreter_lock.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <sys/syscall.h>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/interrupts.h"
#include "frit/cancellation.h"
#include "runtime/compile/job.h"
#include "runtime/lazy/evaluate.h"
#include "stable_abi.h"

namespace frit::python {

// The unwinder calls C++'s personality routine for each frame that has something to destroy or to
// catch. The linker sends this module's calls to `stop_or_unwind`.
using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception*, _Unwind_Context*);
// NOLINTBEGIN(misc-use-internal-linkage)
[[gnu::visibility("default")]] Personality unwind_frame asm("__real___gxx_personality_v0");
Personality stop_or_unwind asm("__wrap___gxx_personality_v0");
// NOLINTEND(misc-use-internal-linkage)

// As it exits, Python before 3.14 unwinds the stack of any daemon thread that asks for its lock.
// Our frames would free Python's objects without that lock, so the thread stops at the first one.
_Unwind_Reason_Code stop_or_unwind(int version, _Unwind_Action actions,
                                   _Unwind_Exception_Class kind, _Unwind_Exception* exception,
                                   _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) != 0 && Py_IsInitialized() == 0) {
    for (;;) pause();
  }
  return unwind_frame(version, actions, kind, exception, context);
}

namespace {

// Work that polls stops well within this.
constexpr std::chrono::seconds kLongestWaitAtExit{1};

// The threads that are working without the interpreter's lock.
std::atomic<int> threads_outside = 0;
std::atomic<bool> is_exiting = false;

void* leave_interpreter() {
  // Once Python has ended, it answers that every thread has its lock.
  if (Py_IsInitialized() == 0 || !holds_interpreter_lock()) return nullptr;
  ++threads_outside;
  return PyEval_SaveThread();
}

void resume_interpreter(void* state) {
  if (state == nullptr) return;
  --threads_outside;
  PyEval_RestoreThread(static_cast<PyThreadState*>(state));
}

void run_signal_handlers() {
  if (is_exiting) throw Cancelled();
  if (syscall(SYS_gettid) != getpid()) return;  // Python runs them on the main thread alone.
  const nanobind::gil_scoped_acquire interpreter;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

// `exit` goes on to free the memory of BLAS, LLVM and the drivers, which daemon threads may be
// using. If one cannot be stopped, as in a long factorisation, the process ends without that.
void stop_daemon_threads(int status, void* /*unused*/) {
  is_exiting = true;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (threads_outside > 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      std::fflush(nullptr);
      _exit(status);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void share_interpreter_lock() {
  runtime::set_blocking_hooks({.leave = leave_interpreter, .resume = resume_interpreter});
  set_signal_hook(run_signal_handlers);
  pthread_atfork(nullptr, nullptr, [] { threads_outside = 0; });
  // What is registered last runs first, and so before any destructor.
  Py_AtExit([] {
    runtime::halt_jobs();
    on_exit(stop_daemon_threads, nullptr);
  });
}

}  // namespace frit::python
