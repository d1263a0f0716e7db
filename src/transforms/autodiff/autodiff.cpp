#include "frit/autodiff.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "ops/core/beside.h"
#include "ops/core/without_derivative.h"
#include "transforms/arrays.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/derivative_trace.h"
#include "transforms/autodiff/reverse.h"
#include "transforms/vmap/batch.h"

namespace frit {
namespace {

using namespace transforms;

// A function traced at its primals, whose values it may read.
struct Recording {
  graph::ProgramPtr program;
  /// The primals, then what the function captured.
  NodeList arguments;
  /// These belong to the closed trace, and serve only as models.
  flat::Outputs traced;
  /// These count nodes, of which a complex array has two.
  std::size_t primal_count;
  std::size_t value_count;

  Pullback pull_back() const { return {*program, arguments, primal_count, value_count}; }

  /// The tangents are those of the primals, and may be null. Those of the results are not.
  Duals push_forward(NodeList tangents) const {
    tangents.resize(arguments.size());
    Duals results = transforms::push_forward(*program, {arguments, tangents}, Purpose::Compute);
    results.tangents.resize(value_count);
    for (std::size_t i = 0; i < results.tangents.size(); ++i)
      results.tangents[i] = in_full(results.tangents[i], results.values[i]->type);
    return results;
  }

  flat::Outputs outputs(NodeSpan nodes) const {
    return {arrays_like(traced.values, nodes), arrays_like(traced.aux, nodes.subspan(value_count))};
  }
};

void require_floats(const flat::Differentiable& problem) {
  for (std::size_t i = 0; i < problem.primals.size(); ++i) {
    const Array& primal = problem.primals[i];
    if (problem.allows_integers || is_inexact(primal.dtype())) continue;
    fail(ErrorKind::Type, problem.caller, ": ", problem.primal_name(i), " is ", primal.type(),
         ", and only floats have derivatives. ",
         primal.weak() ? "Write the number as a float, such as 1.0"
                       : "Convert it with astype, or pass it as another argument");
  }
}

Recording record(const flat::Differentiable& problem) {
  require_floats(problem);
  DerivativeTrace trace;
  Arrays parameters;
  for (const Array& primal : problem.primals) {
    parameters.emplace_back(trace.parameter_for(primal.node()), primal.weak());
  }
  flat::Outputs traced = problem.function(parameters);
  const graph::Closure closure = trace.close(joined(nodes_of(traced.values), nodes_of(traced.aux)));
  const NodeList primals = nodes_of(problem.primals);
  const std::size_t value_count = nodes_of(traced.values).size();
  return {closure.program, joined(primals, closure.captures), std::move(traced), primals.size(),
          value_count};
}

// Tangents or cotangents with the types of `models`.
NodeList conform(std::string_view what, ArraySpan given, ArraySpan models,
                 const flat::LeafName& name) {
  if (given.size() != models.size()) {
    fail(ErrorKind::Type, what, "s must have ", models.size(), " arrays, not ", given.size());
  }
  NodeList nodes;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (!is_inexact(models[i].dtype())) {
      nodes.emplace_back();
      continue;
    }
    const std::optional<Array> node = as_type(given[i], models[i].type());
    if (!node) {
      fail(ErrorKind::Type, what, " of ", name(i), " is ", given[i].type(), ", but must be ",
           models[i].type(), " like the value itself");
    }
    nodes = joined(std::move(nodes), nodes_of({&*node, 1}));
  }
  return nodes;
}

// A linear function on each unit array of one type, with the results stacked.
NodeList on_basis(const Type& type, FunctionRef<NodeList(const NodePtr&)> function) {
  const graph::Closure closure =
      trace_on({&type, 1}, [&](NodeSpan unit) { return function(unit[0]); });
  const std::int64_t size = type.size();
  const NodePtr positions = graph::iota(size);
  const NodePtr diagonal = compute(ScalarOp::Equal, repeat_along(positions, {0}, {size, size}),
                                   repeat_along(positions, {1}, {size, size}));
  const NodePtr basis =
      graph::reshape(graph::convert(diagonal, type.dtype), concatenated({size}, type.shape));
  return run_stacked(*closure.program, {.size = size, .has_own_rules = false},
                     with_batched({{basis, 0}}, closure.captures, kUnbatched));
}

NodeList alone_at(std::size_t position, std::size_t count, const NodePtr& node) {
  NodeList nodes(count);
  nodes[position] = node;
  return nodes;
}

// Says nothing of a value that is the whole result.
std::string place_of_value(const flat::Differentiable& problem) {
  const std::string name = problem.value_name ? problem.value_name(0) : "result";
  return name == "result" ? "" : " as " + name;
}

std::string_view gradient_remedy(const Type& result) {
  if (result.rank() != 0) return "Sum the result, or use jacobian";
  if (!is_complex(result.dtype)) return "Compute the result in floats";
  return "Return its real part, whose gradient is the derivative of a holomorphic function";
}

Arrays real_arrays(ArraySpan arrays) {
  const NodeList nodes = nodes_of(arrays);
  return {nodes.begin(), nodes.end()};
}

// Joins the blocks that belong to the parts of complex values and primals. With both complex, the
// result is Wirtinger's derivative, which is the usual one if the function is holomorphic.
flat::Jacobian with_complex_blocks(flat::Jacobian of_parts, ArraySpan primals) {
  flat::Jacobian result{.outputs = std::move(of_parts.outputs)};
  auto row = of_parts.blocks.begin();
  for (const Array& value : result.outputs.values) {
    const bool has_parts = is_complex(value.dtype());
    std::size_t column = 0;
    const auto next_block = [&] {
      const std::size_t at = column++;
      return has_parts ? make_complex(row[0][at], row[1][at]) : row[0][at];
    };
    Arrays& blocks = result.blocks.emplace_back();
    for (const Array& primal : primals) {
      Array block = next_block();
      if (is_complex(primal.dtype())) {
        const Array across = next_block();
        block = make_complex(real(block) + imag(across), imag(block) - real(across));
        if (has_parts) block = block / 2;
      }
      blocks.push_back(ops::beside(primal, std::move(block)));
    }
    row += has_parts ? 2 : 1;
  }
  return result;
}

}  // namespace

flat::ValueAndGradient flat::value_and_grad(const Differentiable& problem) {
  const Recording recording = record(problem);
  if (recording.traced.values.size() != 1) {
    fail(ErrorKind::Type, problem.caller, ": the function returns ", recording.traced.values.size(),
         " arrays, but a gradient needs one float scalar. To return more beside it, use has_aux");
  }
  const Type& type = recording.traced.values[0].type();
  if (type.rank() != 0 || !is_float(type.dtype)) {
    fail(ErrorKind::Type, problem.caller, ": the function returns ", type, place_of_value(problem),
         ", but a gradient needs a float scalar. ", gradient_remedy(type));
  }
  // The pullback is gone before anything is computed, or its residuals would all be stored.
  const auto [outputs, gradients] = [&] {
    const Pullback pull_back = recording.pull_back();
    return std::pair(pull_back.outputs(), pull_back(NodeList{graph::constant(type.dtype, 1)}));
  }();
  raise_nans(joined({outputs[0]}, gradients));
  return {recording.outputs(outputs),
          ops::beside(problem.primals, conjugated(arrays_like(problem.primals, gradients)))};
}

flat::ValueAndTangent flat::jvp(const Differentiable& problem, ArraySpan tangents) {
  const Recording recording = record(problem);
  const Duals results = recording.push_forward(
      conform("jvp: the tangent", tangents, problem.primals, problem.primal_name));
  return {recording.outputs(results.values),
          ops::beside(problem.primals, arrays_like(recording.traced.values, results.tangents))};
}

flat::ValueAndPullback flat::vjp(const Differentiable& problem) {
  const Recording recording = record(problem);
  const auto pullback = std::make_shared<const Pullback>(recording.pull_back());
  const Outputs outputs = recording.outputs(pullback->outputs());
  return {outputs, [pullback, values = outputs.values, primals = problem.primals](
                       ArraySpan cotangents, const LeafName& name) {
            const NodeList given =
                conform("vjp: the cotangent", conjugated(cotangents), values, name);
            return ops::beside(primals, conjugated(arrays_like(primals, (*pullback)(given))));
          }};
}

flat::Jacobian flat::jacobian(const Differentiable& problem, Mode mode) {
  const Recording recording = record(problem);
  const Arrays values = real_arrays(recording.traced.values);
  const Arrays primals = real_arrays(problem.primals);
  for (const Array& value : values) {
    if (is_float(value.dtype())) continue;
    fail(ErrorKind::Type, problem.caller, ": the function returns ", value.type(),
         ", and only floats have derivatives. To return it beside them, use has_aux");
  }
  Jacobian result{.blocks = std::vector<Arrays>(values.size())};
  const auto add_block = [&](std::size_t row, std::size_t column, const NodePtr& block) {
    result.blocks[row].emplace_back(
        graph::reshape(block, concatenated(values[row].shape(), primals[column].shape())));
  };
  if (mode == Mode::Reverse) {
    const Pullback pull_back = recording.pull_back();
    result.outputs = recording.outputs(pull_back.outputs());
    for (std::size_t row = 0; row < values.size(); ++row) {
      const NodeList blocks = on_basis(values[row].type(), [&](const NodePtr& unit) {
        return pull_back(alone_at(row, values.size(), unit));
      });
      for (std::size_t column = 0; column < blocks.size(); ++column)
        add_block(row, column, blocks[column]);
    }
    return with_complex_blocks(std::move(result), problem.primals);
  }
  result.outputs = recording.outputs(graph::replay(*recording.program, recording.arguments));
  for (std::size_t column = 0; column < primals.size(); ++column) {
    const NodeList blocks = on_basis(primals[column].type(), [&](const NodePtr& unit) {
      return recording.push_forward(alone_at(column, primals.size(), unit)).tangents;
    });
    const Batch batch{.size = primals[column].size()};
    for (std::size_t row = 0; row < blocks.size(); ++row)
      add_block(row, column, batch.along({blocks[row], 0}, values[row].ndim()));
  }
  return with_complex_blocks(std::move(result), problem.primals);
}

Array stop_gradient(const Array& x) { return ops::without_derivative(x); }

}  // namespace frit
