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
/// arguments afterwards. Older handles are then captured: reading one is noticed, and an update
/// of one is refused, or else kept in the scope for its owner to carry out. Scopes nest on their
/// thread.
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

  enum class Writes : std::uint8_t { Refuse, Keep };

  /// A captured root, and the value that the function has given it.
  struct Update {
    nb::object handle;
    Array value;
  };

  /// `name` is the transformation's, for messages. Without `stand_in`, nothing is recorded and
  /// captured arrays give their values.
  explicit TraceScope(std::string name, StandIn stand_in = {}, Writes writes = Writes::Refuse);
  ~TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;

  /// One for each captured root, in the order in which they were first read.
  const std::vector<Capture>& captures() const { return captures_; }

  /// Those of the innermost scope, in the order of their first writes.
  static const std::vector<Update>& updates() { return innermost_->updates_; }
  /// Whether its root is older than the innermost scope.
  static bool is_captured(Handle& array) { return array.root().scope_ < innermost_id(); }
  static bool accepts_write(Handle& array);
  /// Until the outermost scope ends, `guard` is called with each root before it is written.
  static void guard_writes(nb::object guard);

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

  // What all the scopes of a thread have in common.
  struct Shared {
    std::vector<nb::object> refusals;
    nb::object write_guard;
  };

  static void note_read(Handle& array, std::uint64_t made_in);
  static Array capture(Handle& root, std::uint64_t made_in);
  static void update(Handle& root, Array value);
  static void require_writable(Handle& array);
  [[noreturn]] static void refuse_write(const Type& type);

  static constinit thread_local TraceScope* innermost_;

  std::string name_;
  StandIn stand_in_;
  std::uint64_t id_;
  TraceScope* enclosing_;
  std::shared_ptr<Shared> shared_;
  std::size_t first_refusal_;
  Writes writes_;
  std::vector<Update> updates_;
  std::unordered_map<const Handle*, std::size_t> update_positions_;
  std::vector<Argument> arguments_;
  std::vector<Capture> captures_;
  std::unordered_map<const Handle*, std::size_t> positions_;
};

}  // namespace frit::python
