#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "graph/kept_checks.h"
#include "graph/node.h"
#include "graph/program.h"

namespace frit::graph {

struct IntegerFacts;

/// A traced function. The program's inputs are the trace's parameters, then the captures.
struct Closure {
  ProgramPtr program;
  /// The nodes from outside the trace that the function uses.
  std::vector<NodePtr> captures;
};

/// What closing a trace does with the literals that were made inside it.
enum class Literals : std::uint8_t {
  Capture,       ///< Pass them in, so that other numbers give the same program.
  MakeConstant,  ///< Make them part of the program, as `jit` does.
};

/// What a thread's traces have recorded, by which a front end decides whether to unroll a loop.
struct Tally {
  std::int64_t operations = 0;
  /// Those on arrays that are large enough for fusion to matter more than compile time.
  std::int64_t large_operations = 0;
  std::int64_t float32_operations = 0;
  /// Where arithmetic on counters alone may leave what a traced number can hold, as `2 ** i` does.
  std::int64_t number_checks = 0;
  /// For each kind of error, the checks that only a run can decide.
  std::array<std::int64_t, static_cast<int>(ErrorKind::Internal)> checks = {};
};
Tally& tally();

/// Turns the nodes that are made while it lives into a program. Traces nest on their thread.
class Trace {
 public:
  enum class Kind : std::uint8_t { Plain, Derivative };

  explicit Trace(Kind kind = Kind::Plain);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// A parameter of which only the type is known. Errors call it `name`, such as "vmap's args[0]".
  NodePtr parameter(Type type, std::string name = {});
  /// A parameter that stands for `value`. If that can be read, so can what is computed from it.
  NodePtr parameter_for(const NodePtr& value);

  /// Says that a parameter is a Python number of the call that is being traced, with this value.
  void set_example(const NodePtr& parameter, const NodePtr& value);
  bool has_examples() const { return !examples_.empty(); }
  /// The node's value in the calls that are being traced, or null if examples do not decide it. It
  /// is only for showing, since the program must hold for other values too.
  static NodePtr example_of(const NodePtr& node);

  /// Every output also carries the errors of the checks that none of them depends on.
  Closure close(std::span<const NodePtr> outputs, Literals literals = Literals::Capture) const;
  /// A token for those checks, or null. See kept_checks.h.
  NodePtr unused_checks(std::span<const NodePtr> outputs) const;

  /// A serial: the nodes that were made inside the trace have greater ones.
  std::uint64_t id() const { return id_; }
  const Trace* enclosing() const { return enclosing_; }
  /// This thread's innermost trace, or null.
  static const Trace* current();
  /// Whether the innermost trace that the node depends on is that of a derivative.
  static bool is_differentiated(const Node& node);

  /// For the builders of nodes. Raises if the innermost trace has grown too large.
  static void note_new(const NodePtr& node);

  /// The innermost trace, if there is one, keeps the facts until it ends.
  static void note_facts(const Node& node, std::shared_ptr<const IntegerFacts> facts);
  /// What an open trace knows about the node, or null.
  static std::shared_ptr<const IntegerFacts> facts_about(const Node& node);

  /// Whether a number or a shape that depends on this abstract parameter was asked for. That raised
  /// a tracer error, which the caller may have replaced or swallowed. A branch does not count.
  bool was_needed(const NodePtr& parameter) const;
  /// Whether anything was read that depends on a parameter with a known value. The program then
  /// holds only for those values.
  bool read_known_values() const { return read_known_values_; }

 private:
  friend NodePtr without_parameters(const NodePtr& node);

  static void note_read(const NodePtr& node);
  NodePtr add_parameter(Type type, Nodes value, std::string name = {});

  std::uint64_t id_;
  const Trace* enclosing_;
  Kind kind_;
  std::vector<NodePtr> parameters_;
  /// By the serial of the parameter.
  std::unordered_map<std::uint64_t, NodePtr> examples_;
  // Even a trace that is declared const takes these notes.
  mutable std::vector<NodePtr> needed_;
  mutable bool read_known_values_ = false;
  mutable std::int64_t operation_count_ = 0;
  mutable CheckLog checks_;
  mutable std::unordered_map<std::uint64_t, std::shared_ptr<const IntegerFacts>> facts_;
};

/// Whether the node depends on a parameter of a trace that is not open on this thread.
bool has_escaped(const Node& node);

/// The abstract parameters that `node` depends on, which are the reason that it cannot be read.
std::vector<NodePtr> abstract_parameters(const NodePtr& node);

/// `node` with the parameters' values in the place of the parameters. Raises a tracer error, with
/// the remedy, if it is abstract.
NodePtr without_parameters(const NodePtr& node);

/// Records one instruction on these operands, and returns its one result or all of them.
Nodes record(const Instruction& instruction, Nodes operands);

/// Records the program's instructions as new nodes on `arguments`, and returns its outputs.
std::vector<NodePtr> replay(const Program& program, std::span<const NodePtr> arguments);

/// A Loop whose body has been traced with the parameters (counter, carries...).
std::vector<NodePtr> loop(NodePtr lower, NodePtr upper, std::span<const NodePtr> carries,
                          const Closure& body, LoopTraits traits = {});

using LoopBody = FunctionRef<std::vector<NodePtr>(const NodePtr&, std::span<const NodePtr>)>;

/// A Loop over `body(counter, carries)`, which is traced once.
std::vector<NodePtr> loop(NodePtr lower, NodePtr upper, std::span<const NodePtr> carries,
                          LoopBody body, bool stops_early = false);

}  // namespace frit::graph
