#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/scalar.h"
#include "frit/error.h"
#include "frit/shape.h"
#include "graph/routine.h"

/// The static settings of the primitives. operation.h says which primitive has which.
namespace frit::graph {

struct Program;
struct CallRules;

/// How a reduction or a scatter joins two elements. Minimum and Maximum serve Bool as and and or.
enum class Combine : std::uint8_t { Replace, Add, Multiply, Minimum, Maximum };

/// The error of a Check. The fault's value replaces "{}" in the message.
struct Failure {
  ErrorKind kind = ErrorKind::Value;
  std::string message;
  /// Whether it only says that the checked value is unusable. Any other check is kept by its trace
  /// even if nothing uses the value.
  bool only_if_used = false;

  Error error(std::int64_t fault) const;
};

/// routine.h says which routine reads which.
struct RoutineOptions {
  TangentSide tangent_side = TangentSide::Neither;
  bool is_lower = false;
  bool has_unit_diagonal = false;
  Factors factors = Factors::None;
  /// The last axis is -1, so that a batch axis in front changes nothing.
  std::int8_t axis_from_end = 0;
  bool is_descending = false;
  Combine combine = Combine::Replace;
  bool has_odd_length = false;
};

/// Only `stops_early` bears on a loop's results.
struct LoopTraits {
  /// The first carry is a Bool scalar, and the loop also ends as soon as it is false.
  bool stops_early = false;
  /// The second carry says which members of a batch are active, and the first whether any is. A
  /// step leaves the other members as they are.
  bool is_masked = false;
  /// The bounds are constants, and step i only replaces row i of each carry, which it does not
  /// read. So the steps may run at once.
  bool has_independent_steps = false;
  /// Its derivative uses checkpoints, and so does that of a loop right around it.
  bool is_checkpointed = false;
  /// If the bounds are not constants: the most steps that it takes when its checks pass, or 0.
  std::int32_t most_steps = 0;
};

/// What a Call means to a derivative. Every kind gives the results of its body.
enum class CallKind : std::uint8_t {
  Plain,
  /// Reverse mode computes the body again, and a loop right around the call uses checkpoints.
  Checkpoint,
  /// Its `CallRules` stand for the body.
  CustomRules,
  /// It stands for the tangents of a call with a backward rule, until they are transposed.
  CustomTangent,
};

namespace attribute {

/// What a linear program tells its transposition about the first float operand of an elementwise
/// operation. It changes no value. See transforms/autodiff/zeros.h.
enum class Mark : std::uint8_t {
  None,
  ReachStarts,
  ReachEnds,
  AbsorbsAll,  ///< A slope of zero absorbs a tangent that is infinite or NaN.
  AbsorbsNan,  ///< It absorbs only NaN, which is what a zero made of an infinite slope.
  SlopeOfAbs,  ///< On no tangent, but on the selection that gives a sign.
};

struct Number {
  Bits bits;
};

struct Position {
  std::size_t index;
};

/// What errors call a trace's parameter, such as "vmap's args[0]".
struct Name {
  std::string text;
};

struct Axis {
  int index;
};

struct Axes {
  Dims list;
};

/// Element i along an axis of a part is element start + i * step of the whole array.
class Window {
 public:
  Window(const Dims& starts, const Dims& steps);

  std::size_t rank() const { return starts_then_steps_.size() / 2; }
  std::int64_t start(std::size_t axis) const { return starts_then_steps_[axis]; }
  std::int64_t step(std::size_t axis) const { return starts_then_steps_[rank() + axis]; }
  Dims starts() const;
  Dims steps() const;

 private:
  /// Two lists would make every node larger.
  Dims starts_then_steps_;
};

struct Library {
  std::shared_ptr<const std::vector<Type>> result_types;
  RoutineOptions options;
};

/// A sealed program, with the types of its outputs.
struct Body {
  std::shared_ptr<const Program> program;
  std::vector<Type> result_types;
};

struct Loop {
  std::shared_ptr<const Body> body;
  LoopTraits traits;
};

struct If {
  std::shared_ptr<const Body> body;
};

struct Call {
  std::shared_ptr<const Body> body;
  CallKind kind;
  /// Null unless the kind is a custom one. See call_rules.h.
  std::shared_ptr<const CallRules> rules;
};

}  // namespace attribute

/// One of the types above, or nothing.
class Attributes {
 public:
  using Variant = std::variant<std::monostate, attribute::Mark, attribute::Number,
                               attribute::Position, attribute::Name, attribute::Axis,
                               attribute::Axes, attribute::Window, std::shared_ptr<const Failure>,
                               attribute::Library, attribute::Loop, attribute::If, attribute::Call>;

  // Most operations have no attributes, and that case is inline. The others are out of line, so
  // that each file does not compile the variant's cases again.
  Attributes() noexcept : value_() {}
  Attributes(Variant&& value) noexcept;
  Attributes(const Attributes& other) : value_() {
    if (!other.is_empty()) *this = other;
  }
  Attributes(Attributes&& other) noexcept : value_() {
    if (!other.is_empty()) take(other);
  }
  Attributes& operator=(const Attributes& other);
  Attributes& operator=(Attributes&& other) noexcept;
  ~Attributes() {
    if (!is_empty()) destroy();
  }

  const Variant& variant() const { return value_; }

  /// Null if it holds another type.
  template <class T>
  const T* find() const {
    return std::get_if<T>(&value_);
  }

  /// Asking for another type is an internal error.
  template <class T>
  const T& get() const {
    const T* found = find<T>();
    if (found == nullptr) fail_missing();
    return *found;
  }

 private:
  [[noreturn]] static void fail_missing();

  bool is_empty() const { return value_.index() == 0; }
  void take(Attributes& other) noexcept;
  void destroy() noexcept;

  union {
    Variant value_;
  };
};

}  // namespace frit::graph
