#include "error_state.h"

#include <array>

#include "base/fail.h"
#include "binding.h"
#include "frit/reductions.h"
#include "graph/trace.h"
#include "ops/core/ieee_exceptions.h"
#include "ops/core/operands.h"
#include "runtime/lazy/before_settling.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

using ops::kIeeeExceptionCount;

enum class Mode : std::uint8_t { Silent, Raise, Call, Log, Print };
using Modes = std::array<Mode, kIeeeExceptionCount>;

// NumPy's keyword for each exception, and its words.
constexpr std::array<const char*, kIeeeExceptionCount> kKeywords = {"divide", "over", "under",
                                                                    "invalid"};
constexpr std::array<const char*, kIeeeExceptionCount> kWords = {"divide by zero", "overflow",
                                                                 "underflow", "invalid value"};

// These are guarded by the interpreter's lock.
// The nodes up to this serial belong to earlier results.
std::uint64_t last_seen = 0;
// The last trace in which the settings changed, or 0.
std::uint64_t changed_in_trace = 0;

std::uint64_t innermost_trace() {
  const graph::Trace* trace = graph::Trace::current();
  return trace != nullptr ? trace->id() : 0;
}

[[gnu::cold]] Modes ask_numpy() {
  static constexpr std::array<std::string_view, 5> kNames = {"", "raise", "call", "log", "print"};
  const nb::object settings = numpy().attr("geterr")();
  Modes modes = {};
  for (int i = 0; i < kIeeeExceptionCount; ++i) {
    const auto* found = std::ranges::find(kNames, nb::str(settings[kKeywords[i]]).c_str());
    if (found != kNames.end()) modes[i] = static_cast<Mode>(found - kNames.begin());
  }
  return modes;
}

[[gnu::cold]] nb::handle find_getter() {
  const nb::object variable =
      nb::getattr(numpy().attr("_core").attr("umath"), "_extobj_contextvar", nb::none());
  return nb::getattr(variable, "get", nb::none()).release();
}

// NumPy keeps its settings in a context variable, and makes a new object for each change.
Modes current_modes() {
  static nb::handle getter;
  static nb::handle settings;
  static Modes modes;
  if (!getter.is_valid()) getter = find_getter();
  if (getter.is_none()) return ask_numpy();
  PyObject* const otherwise = Py_None;
  nb::object now = checked(PyObject_Vectorcall(getter.ptr(), &otherwise, 1, nullptr));
  if (!now.is(settings)) {
    modes = ask_numpy();
    changed_in_trace = std::max(changed_in_trace, innermost_trace());
    std::exchange(settings, now.release()).dec_ref();
  }
  return modes;
}

std::string message_of(const ops::Signal& signal) {
  return concat(kWords[static_cast<int>(signal.exception)], " encountered in ", signal.operation);
}

void report(const ops::Signal& signal, Mode mode) {
  const int position = static_cast<int>(signal.exception);
  if (mode == Mode::Raise) fail(ErrorKind::FloatingPoint, message_of(signal));
  const nb::object handler = mode == Mode::Print ? nb::module_::import_("sys").attr("stderr")
                                                 : numpy().attr("geterrcall")();
  if (handler.is_none())
    fail(ErrorKind::Value, "errstate: ", message_of(signal),
         ", but no handler is set. Use seterrcall");
  if (mode == Mode::Call) {
    handler(kWords[position], 1 << position);
  } else {
    handler.attr("write")(concat("Warning: ", message_of(signal), "\n").c_str());
  }
}

void report_now(const Array& value, std::vector<ops::Signal> signals, const Modes& modes) {
  std::vector<Array> computed = {value};
  for (ops::Signal& signal : signals) {
    signal.is_raised = any(signal.is_raised);
    computed.push_back(signal.is_raised);
  }
  eval(computed);
  int last_reported = -1;
  for (const ops::Signal& signal : signals) {
    const int position = static_cast<int>(signal.exception);
    if (position == last_reported || !signal.is_raised.item<bool>()) continue;
    last_reported = position;
    report(signal, modes[position]);
  }
}

Array with_checks(Array value, const std::vector<ops::Signal>& signals, const Modes& modes) {
  for (const ops::Signal& signal : signals) {
    const int position = static_cast<int>(signal.exception);
    if (modes[position] != Mode::Raise) {
      fail(ErrorKind::Tracer, "errstate: a traced ", signal.operation,
           " cannot call, log or print. Set '", kKeywords[position], "' to 'raise' or 'ignore'");
    }
    value = ops::checked(value, signal.is_raised, {ErrorKind::FloatingPoint, message_of(signal)});
  }
  return value;
}

// Whether a transformation has just returned whose function had settings of its own. Its results
// repeat that function's steps, which have been vetted under those.
bool follows_other_settings() {
  if (changed_in_trace == 0 || changed_in_trace <= innermost_trace()) return false;
  changed_in_trace = innermost_trace();
  last_seen = graph::next_serial();
  return true;
}

[[gnu::cold]] Array vetted(Array value, std::uint64_t since, Modes modes) {
  std::array<bool, kIeeeExceptionCount> wanted = {};
  for (int i = 0; i < kIeeeExceptionCount; ++i) wanted[i] = modes[i] != Mode::Silent;
  std::vector<ops::Signal> signals = ops::signals_behind(value, since, wanted);
  if (signals.empty()) return value;
  if (graph::Trace::current() == nullptr) {
    report_now(value, std::move(signals), modes);
    return value;
  }
  value = with_checks(std::move(value), signals, modes);
  last_seen = graph::next_serial();
  return value;
}

}  // namespace

std::uint64_t error_state() {
  std::uint64_t word = 0;
  for (const Mode mode : current_modes()) word = (word << 8) | static_cast<std::uint64_t>(mode);
  return word;
}

void apply_error_state(Array& value) {
  const graph::Node& node = *value.node();
  if (node.serial <= last_seen || (node.literal && changed_in_trace == 0)) return;
  const Modes modes = current_modes();
  if (follows_other_settings()) return;
  const std::uint64_t since = std::exchange(last_seen, node.serial);
  // Python's own numbers are not subject to it.
  if (modes != Modes{} && !value.weak()) value = vetted(value, since, modes);
}

void watch_error_state() {
  runtime::before_settling = [](const graph::NodePtr& node) {
    if (!holds_interpreter_lock()) return;
    const ops::Composition stay_pending;
    Array value(node);
    apply_error_state(value);
  };
}

}  // namespace frit::python
