#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frit/array.h"
#include "frit/report.h"

namespace frit {

struct JitOptions {
  /// A device's name, or "auto" for wherever the function runs fastest. By default it runs where
  /// its arguments are.
  std::string device;
  /// Allows reassociation and fused multiply-adds, and so gives up the same bits everywhere.
  bool fast_math = false;
};

/// The axis that `vmap` maps over, or none for an array that the whole batch shares.
using MappedAxis = std::optional<int>;

/// Seconds for one call, with its work finished.
struct Timing {
  /// The first call, which includes tracing and compiling.
  double first = 0;
  double median = 0;
  double minimum = 0;
  /// The number of calls after the first.
  int runs = 0;
};

}  // namespace frit

/// The transformations, on functions of lists of arrays. The templates over trees and the Python
/// bindings are thin layers on these.
namespace frit::flat {

using Arrays = std::vector<Array>;
using ArraySpan = std::span<const Array>;

using Function = std::function<Arrays(ArraySpan)>;

/// Names a leaf for an error message, as in "carry['x'][0]".
using LeafName = std::function<std::string(std::size_t)>;

/// A function's results, and others that it gives beside them and that are not differentiated.
struct Outputs {
  Arrays values;
  Arrays aux;
};

/// A function to differentiate, with the point at which to do it.
struct Differentiable {
  /// The transformation that the user called, for messages.
  std::string_view caller;
  std::function<Outputs(ArraySpan)> function;
  Arrays primals;
  LeafName primal_name;
  /// If there is one, it is used once the function has been traced.
  LeafName value_name;
  /// Whether a primal may be an integer or a bool. Its gradient is then zeros.
  bool allows_integers = false;
};

struct ValueAndGradient {
  Outputs outputs;
  Arrays gradients;
};

/// The function has one value, a float scalar.
ValueAndGradient value_and_grad(const Differentiable& problem);

struct ValueAndTangent {
  Outputs outputs;
  Arrays tangents;
};

ValueAndTangent jvp(const Differentiable& problem, ArraySpan tangents);

struct ValueAndPullback {
  Outputs outputs;
  /// The primals' cotangents, given the values' and their names.
  std::function<Arrays(ArraySpan, const LeafName&)> pull_back;
};

ValueAndPullback vjp(const Differentiable& problem);

enum class Mode : std::uint8_t { Forward, Reverse };

struct Jacobian {
  Outputs outputs;
  /// For each value and each primal, an array with the value's axes and then the primal's.
  std::vector<Arrays> blocks;
};

Jacobian jacobian(const Differentiable& problem, Mode mode);

/// A function with its own reverse-mode derivative.
struct CustomVjp {
  Function function;
  /// Gives the function's values, and residuals as `aux`.
  std::function<Outputs(ArraySpan)> forward;
  /// Gives each argument's cotangent, or nothing for zeros.
  std::function<std::vector<std::optional<Array>>(ArraySpan residuals, ArraySpan cotangents)>
      backward;
  LeafName argument_name;
  LeafName result_name;
};

Arrays custom_vjp(const CustomVjp& custom, ArraySpan arguments);

/// A function with its own forward-mode derivative.
struct CustomJvp {
  Function function;
  /// Gives the function's values, then their tangents.
  std::function<Arrays(ArraySpan primals, ArraySpan tangents)> rule;
  LeafName result_name;
};

Arrays custom_jvp(const CustomJvp& custom, ArraySpan arguments);

/// `function()`. Its loops, and a loop whose body calls it, are reversed from checkpoints.
Arrays checkpoint(const std::function<Arrays()>& function);

/// One member's results, and where the batch goes in each.
struct MappedResults {
  Arrays arrays;
  std::vector<MappedAxis> out_axes;
  LeafName name;
};

struct Mapped {
  std::function<MappedResults(ArraySpan)> function;
  Arrays arguments;
  std::vector<MappedAxis> in_axes;
  LeafName argument_name;
  /// The number of members, which is needed only if no argument is mapped.
  std::optional<std::int64_t> size;
};

Arrays vmap(const Mapped& problem);

/// A loop's initial carries, and their names.
struct Carries {
  Arrays initial;
  LeafName name;
};

using ForBody = std::function<Arrays(const Array& counter, ArraySpan carries)>;

/// The body is traced again for as long as weak carries change their type.
Arrays fori_loop(const Array& lower, const Array& upper, const ForBody& body,
                 const Carries& carries);

/// The first carry is a bool scalar, and the loop also ends as soon as that is false.
Arrays fori_loop_while(const Array& lower, const Array& upper, const ForBody& body,
                       const Carries& carries);

using Condition = std::function<Array(ArraySpan)>;

Arrays while_loop(const Condition& condition, const Function& body, const Carries& carries);

/// What `scan` goes over.
struct Sequence {
  Arrays arrays;
  LeafName name;
  std::optional<std::int64_t> length;
  bool reverse = false;
};

struct ScanResult {
  Arrays carries;
  Arrays outputs;
};

using ScanBody = std::function<ScanResult(ArraySpan carries, ArraySpan rows)>;

ScanResult scan(const ScanBody& body, const Carries& carries, const Sequence& xs);

/// `if_true` is traced first, and both give as many arrays.
Arrays cond(const Array& predicate, const Function& if_true, const Function& if_false,
            ArraySpan operands, const LeafName& result_name, const LeafName& operand_name = {});

/// The branches are traced in order. The index is clamped into their range.
Arrays switch_on(const Array& index, std::span<const Function> branches, ArraySpan operands,
                 const LeafName& result_name, const LeafName& operand_name = {});

/// A function's results, with whatever its caller needs to rebuild a tree from them.
struct JitResult {
  Arrays leaves;
  std::shared_ptr<const std::any> tree;
};

/// The traces of one function. Several threads may use it at once.
class JitCache {
 public:
  using Function = std::function<JitResult(ArraySpan)>;

  explicit JitCache(const JitOptions& options);

  /// Traces `function` unless it has been traced with this structure and these types.
  JitResult call(std::string_view structure, ArraySpan arguments, const Function& function) const;
  Report explain(std::string_view structure, ArraySpan arguments, const Function& function) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls `run` once, and then often enough for a steady median.
Timing timeit(const std::function<void()>& run);

}  // namespace frit::flat
