#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

/// Hears of the calls that Python makes on this thread, without disturbing the user's profiler.
namespace frit::python::call_events {

enum class Event : std::uint8_t { Enter, Leave, EnterNative, LeaveNative };

/// `value` is the result of Python code, which is null if that raised, or else the native function.
/// What the listener throws is raised in the code that runs.
using Listener = void (*)(Event event, nanobind::handle frame, nanobind::handle value);

/// A thread has one listener at a time.
void start(Listener listener);
void stop();

/// False inside another tool's hook, as at a debugger's prompt, or once a tool has displaced this.
bool is_hearing();

/// While it lives, the listener hears nothing.
class Unheard {
 public:
  Unheard();
  ~Unheard();
  Unheard(const Unheard&) = delete;
  Unheard& operator=(const Unheard&) = delete;
};

}  // namespace frit::python::call_events
