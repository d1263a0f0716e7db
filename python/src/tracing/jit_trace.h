#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tracing/containers.h"
#include "tracing/jit_call.h"
#include "tracing/jit_outputs.h"
#include "transforms/jit/traced_function.h"
#include "transforms/jit/varying_constants.h"

namespace frit::python {

/// What one trace leaves for the next of the same signature.
struct Precedent {
  /// The inputs that the function needed as numbers.
  std::vector<std::size_t> static_inputs;
  /// Whether some of those only bound a loop, which is faster if it knows its length.
  bool has_exact_bounds = false;
  /// Whether it is to make such inputs static.
  bool wants_exact_bounds = true;
  transforms::VaryingConstants constants;
};

/// One trace of a jitted Python function, with all that a call must do around its program.
struct JitTrace {
  /// A static leaf of the call. Only one that can equal other objects is kept alive.
  struct Static {
    Identity identity;
    nb::object value;
  };

  /// An array from outside. The program takes these after the call's inputs.
  struct Capture {
    /// The guard that finds it, if any does.
    std::optional<std::size_t> guard;
    /// Otherwise the frit array, unless its value is fixed.
    nb::object handle;
    /// Its value, if that is fixed or the function looked at captured values. Holding it keeps it
    /// from being updated in place.
    graph::NodePtr seen;
    /// What a NumPy array is converted to.
    std::optional<DType> dtype;
  };

  /// An array that the function updates in place. The captures count as inputs, after the call's.
  struct Update {
    std::size_t input;
    std::size_t result;
  };

  /// What a function has done that is not in its program, so that the trace serves one call.
  struct Effects {
    nb::object findings;
    /// The stand-ins that it left in objects outside. They are the last of the outputs.
    Objects escaped;

    /// Puts the real objects in their places.
    void deliver(ObjectSpan real) const;
  };

  /// Later traces have greater ones.
  std::uint64_t serial = graph::next_serial();
  Signature signature;
  std::vector<Static> statics;
  Precedent precedent;
  /// The value of each static input.
  Objects static_numbers;
  Guards guards;
  /// The code that ran, for `Watch::adopt`.
  nb::object ran;
  std::vector<std::string> source_loops;
  std::vector<Capture> captures;
  /// Other libraries' arrays from outside, whose labels must agree with those of the arguments.
  Objects labelled;
  /// Whether Python looked at captured values, so that it holds only until they change.
  bool reads_captures = false;
  /// Whether it used `is`, which cannot recognise an argument by its stand-in.
  bool compares_identities = false;
  /// Whether results have lengths that the run decides. See `frit._lengths.results`.
  bool needs_trimming = false;
  /// Whether it serves this call alone.
  bool is_transient = false;
  /// None, or why the function's Python must run at every call.
  nb::object impurity = nb::none();
  std::optional<Effects> effects;

  /// The function's result, then the child of each assignment, then what has escaped.
  JitOutputs outputs;
  std::vector<Update> updates;
  std::vector<Assignment> assignments;
  std::optional<transforms::TracedFunction> function;

  /// Whether it was made for arguments like the call's, but for their static numbers.
  bool fits(const Call& call) const;
  bool has_numbers_of(const Call& call) const;
  /// Whether all that it read outside is as it was. Fills `call.outside`.
  bool is_current(Call& call) const;
  /// Whether an object that it was made for has died.
  bool is_dead() const;

  nb::object run(Call& call) const;
  Report explain(Call& call) const;
  int traverse(visitproc visit, void* arg) const;
};

/// Traces `function` on the call's arguments, as often as it finds more numbers that must be
/// static, and fills `call.outside`. `on_death` is called when a static object dies.
std::shared_ptr<const JitTrace> trace_call(nb::handle function, Call& call, Precedent precedent,
                                           runtime::CompileOptions options, nb::handle on_death);

}  // namespace frit::python
