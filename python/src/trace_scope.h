#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "handle.h"

namespace frit::python {

/// Open one while a transformation runs the user's Python function, and make the handles for its
/// arguments afterwards. Older handles are then captured: reading one is noticed, and updating one
/// is a tracer error. Scopes nest on their thread.
class TraceScope {
 public:
  /// Makes what the function sees in the place of a captured array's value.
  using StandIn = std::function<Array(const Array& value)>;

  struct Capture {
    /// The root handle that was read.
    nb::object handle;
    /// Its value as the enclosing scope sees it, which is what `Handle::read` gives there.
    Array value;
    Array stand_in;
  };

  /// `name` is the transformation's, for messages. Without `stand_in`, nothing is recorded and
  /// captured arrays give their values.
  explicit TraceScope(std::string name, StandIn stand_in = {});
  ~TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;

  /// One for each captured root, in the order in which they were first read.
  const std::vector<Capture>& captures() const { return captures_; }

  /// When the function has read an argument's elements from outside, and not through its stand-in.
  enum class OutsideRead : std::uint8_t { Never, BeforeUpdate, AfterUpdate };
  /// Has the innermost scope look out for such reads. Both are frit's arrays.
  static void add_argument(nb::handle argument, nb::handle stand_in);
  static OutsideRead outside_read(nb::handle stand_in);

  /// The innermost scope on this thread, or 0. Later scopes have greater ids. State other than
  /// arrays can keep it from its creation: it is captured when this has become greater.
  static std::uint64_t innermost_id() { return innermost_ != nullptr ? innermost_->id_ : 0; }

  /// Whether the array's value can be read although a transformation is following it, as `grad`
  /// does. Whatever is made from the numbers that were read is then a constant.
  static bool is_followed(const Array& array);

  /// Every tracer error that reaches Python passes through here.
  static void note_refusal(nb::handle exception);
  /// Call once the function has returned. If its own `except` caught a tracer error that it does
  /// not name, it has gone another way than it goes without the transformation, so this raises
  /// again.
  void raise_swallowed_refusal() const;
  /// For a function that will be traced again.
  void forget_refusals() const;

 private:
  friend class Handle;

  struct Argument {
    nb::object given;
    nb::object stand_in;
    OutsideRead read = OutsideRead::Never;
  };

  static void note_read(Handle& array, std::uint64_t made_in);
  static Array capture(Handle& root, std::uint64_t made_in);
  [[noreturn]] static void refuse_write(const Type& type);

  static constinit thread_local TraceScope* innermost_;

  std::string name_;
  StandIn stand_in_;
  std::uint64_t id_;
  TraceScope* enclosing_;
  /// The outermost scope keeps the tracer errors, and this one's start at `first_refusal_`.
  std::shared_ptr<std::vector<nb::object>> refusals_;
  std::size_t first_refusal_;
  std::vector<Argument> arguments_;
  std::vector<Capture> captures_;
  std::unordered_map<const Handle*, std::size_t> positions_;
};

}  // namespace frit::python
