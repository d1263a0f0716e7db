#include "random/draw.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "runtime/cache/plan_cache.h"
#include "runtime/executable.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit::random {
namespace {

// Up to this many elements, recording a sampler costs more than fusing it could save.
constexpr std::int64_t kPromptElements = 1024;

graph::ProgramPtr trace_recipe(Recipe recipe, Draw draw) {
  graph::Trace trace;
  draw.key.data = Array(trace.parameter(draw.key.data.type()));
  for (Array& parameter : draw.parameters) parameter = Array(trace.parameter(parameter.type()));
  const graph::NodePtr result = recipe(draw).node();
  const graph::Closure closure = trace.close({&result, 1}, graph::Literals::MakeConstant);
  ensure(closure.captures.empty(), "a sampler's recipe uses an array from outside");
  return closure.program;
}

std::shared_ptr<runtime::Executable> executable_of(Recipe recipe, const Draw& draw) {
  Hasher hasher;
  hasher.add(reinterpret_cast<std::uintptr_t>(recipe));
  hasher.add(static_cast<std::uint64_t>(draw.key.layout));
  hasher.add(static_cast<std::uint64_t>(draw.dtype));
  hasher.add(draw.shape);
  // A rule of a recipe's own is traced for as many orders as are being taken.
  hasher.add(
      static_cast<std::uint64_t>(draw.may_move ? 1 + transforms::DerivativeTrace::depth() : 0));
  for (const Array& parameter : draw.parameters) {
    hasher.add(static_cast<std::uint64_t>(parameter.dtype()));
    hasher.add(parameter.shape());
  }
  return runtime::cached_executable(hasher.finish(), {},
                                    [&] { return trace_recipe(recipe, draw); });
}

graph::Nodes arguments_of(const Draw& draw) {
  graph::Nodes arguments = {draw.key.data.node()};
  for (const Array& parameter : draw.parameters) arguments.push_back(parameter.node());
  return arguments;
}

}  // namespace

Array sample(Recipe recipe, Draw draw) {
  draw.may_move = std::ranges::any_of(
      draw.parameters, [](const Array& x) { return is_float(x.dtype()) && x.node()->trace != 0; });
  const auto executable = executable_of(recipe, draw);
  graph::Nodes arguments = arguments_of(draw);
  const auto is_traced = [](const graph::NodePtr& node) { return node->trace != 0; };
  if (element_count(draw.shape) > kPromptElements || graph::Trace::current() != nullptr ||
      std::ranges::any_of(arguments, is_traced)) {
    return Array(graph::replay(executable->program(), arguments)[0]);
  }
  const graph::NodePtr result = runtime::call(*executable, arguments, runtime::Caller::Lazy)[0];
  runtime::raise_fault(result);
  return Array(result);
}

void require_one_key(std::string_view operation, const Key& key) {
  const Type& type = key.data.type();
  if (type.dtype != DType::UInt32 || type.shape.empty() || type.shape.back() != 2) {
    fail(ErrorKind::Type, operation, ": expected a key, got an array of type ", type,
         ". Make one with frit.random.key(seed)");
  }
  if (type.rank() > 1) {
    fail(ErrorKind::Value, operation, ": expected one key, got an array of keys of shape ",
         key.shape(), ". Index it to pick one, or use vmap");
  }
}

Shape result_shape(std::string_view operation, const std::optional<Shape>& requested,
                   const Shape& of_parameters) {
  if (!requested) return of_parameters;
  if (std::ranges::any_of(*requested, [](std::int64_t length) { return length < 0; })) {
    fail(ErrorKind::Value, operation, ": the shape ", *requested, " has a negative length");
  }
  if (!ops::broadcasts_to(of_parameters, *requested)) {
    fail(ErrorKind::Value, operation, ": parameters of shape ", of_parameters,
         " do not broadcast to the shape ", *requested,
         " that was asked for. It must end with the parameters' shape");
  }
  check_representable({.shape = *requested});
  return *requested;
}

Draw make_draw(std::string_view operation, const Key& key, const std::optional<Shape>& shape,
               DType dtype, std::vector<Array> parameters) {
  require_one_key(operation, key);
  Shape common;
  for (const Array& each : parameters)
    common = ops::broadcast_shapes(operation, common, each.shape());
  return {key, result_shape(operation, shape, common), dtype, std::move(parameters)};
}

}  // namespace frit::random
