#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "frit/array.h"
#include "tracing/call_events.h"
#include "tracing/tree.h"

namespace frit::python {

/// Until it is stopped, tells a `frit._outside.Watch` of the code that runs on this thread.
/// Watches nest.
class Watch {
 public:
  enum class Author : std::uint8_t { User, Frit, Library, Ignored };
  /// Gives what the function sees in the place of frit's copy of another library's array.
  using TakeIn = std::function<Array(nb::handle source, Array copy)>;

  /// `others` are further objects that the function gets. Only a trace that is kept for later calls
  /// has a `take_in`.
  Watch(nb::handle function, ObjectSpan statics, ObjectSpan others, TakeIn take_in = {});
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  /// With findings that the caller has made.
  explicit Watch(nb::object findings);

  /// Returns whether the function has changed anything outside itself.
  bool stop();
  /// The Python object, which has the findings.
  const nb::object& findings() const { return findings_; }
  /// False if Python told it nothing, as at a debugger's prompt.
  bool has_heard() const { return has_heard_; }
  /// How often each of the user's code objects has run.
  nb::dict runs() const;

  /// Whether this thread is tracing for a jitted function.
  static bool is_keeping();
  /// Says that code has run, which a kept trace stands for. `ran` is from the findings.
  static void adopt(const nb::object& ran);
  /// Says that all the attributes of an object are read.
  static void open(nb::handle object);
  /// Every copy of another library's array passes through here.
  static Array take_in(nb::handle source, Array copy);

 private:
  struct Code {
    nb::object code;
    nb::object globals;
    Author author;
    bool is_memoised;
    std::int64_t runs = 0;
  };
  struct Frame {
    /// Null for a call of `print`.
    nb::handle frame;
    Author author;
    /// Whether a cache keeps its result.
    bool is_memoised = false;
  };

  static void tell_all(call_events::Event event, nb::handle frame, nb::handle value);
  void hear(call_events::Event event, nb::handle frame, nb::handle value);
  Frame enter(nb::handle frame, Author caller);
  void hook_in();
  void unhook();

  nb::object findings_;
  TakeIn take_in_;
  std::map<std::pair<PyObject*, PyObject*>, Code> codes_;
  std::vector<Frame> frames_;
  std::vector<nb::object> adopted_;
  Watch* enclosing_ = nullptr;
  bool is_hooked_ = false;
  bool has_heard_ = true;
};

}  // namespace frit::python
