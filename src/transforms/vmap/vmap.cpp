#include "base/fail.h"
#include "graph/complex.h"
#include "ops/core/beside.h"
#include "transforms/arrays.h"
#include "transforms/control_flow/guarded.h"
#include "transforms/vmap/batch.h"

namespace frit::flat {
namespace {

using namespace transforms;

bool has_axis(int rank, int axis) { return axis >= -rank && axis < rank; }

BatchedList batched_arguments(const Mapped& problem) {
  BatchedList arguments;
  for (std::size_t i = 0; i < problem.arguments.size(); ++i) {
    const Array& x = problem.arguments[i];
    const MappedAxis axis = problem.in_axes[i];
    if (axis && !has_axis(x.ndim(), *axis)) {
      fail(ErrorKind::Value, "vmap: ", problem.argument_name(i), " is ", x.type(),
           ", which has no axis ", *axis,
           ". If the whole batch shares it, give None as its in_axes");
    }
    arguments.push_back({x.node(), axis ? (*axis + x.ndim()) % x.ndim() : kUnbatched});
  }
  return arguments;
}

std::int64_t batch_size(BatchedSpan arguments, const LeafName& name,
                        std::optional<std::int64_t> given) {
  if (given && *given < 0)
    fail(ErrorKind::Value, "vmap: axis_size is ", *given, ", but cannot be negative");
  std::optional<std::size_t> first;
  const auto size_of = [&](std::size_t i) { return arguments[i].node->shape()[arguments[i].axis]; };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].varies()) continue;
    if (given && size_of(i) != *given) {
      fail(ErrorKind::Value, "vmap: axis_size is ", *given, ", but the mapped axis of ", name(i),
           " has length ", size_of(i));
    }
    first = first.value_or(i);
    if (size_of(i) == size_of(*first)) continue;
    fail(ErrorKind::Value, "vmap: the mapped axes must have one length, but that of ", name(*first),
         " is ", size_of(*first), " and that of ", name(i), " is ", size_of(i));
  }
  if (given) return *given;
  if (!first)
    fail(ErrorKind::Value,
         "vmap: no array is mapped. Give at least one an axis in in_axes, or give axis_size");
  return size_of(*first);
}

}  // namespace

Arrays vmap(const Mapped& problem) {
  BatchedList arguments = batched_arguments(problem);
  const Batch batch{.size = batch_size(arguments, problem.argument_name, problem.size)};
  MappedResults traced;
  graph::Closure closure;
  {
    graph::Trace trace;
    Arrays members = problem.arguments;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!arguments[i].varies()) continue;
      members[i] = Array(
          trace.parameter(arguments[i].member(), parameter_name("vmap", problem.argument_name, i)));
    }
    traced = problem.function(members);
    closure = trace.close(traced.arrays.empty() ? NodeList{graph::empty_token()}
                                                : nodes_of(traced.arrays));
  }
  BatchedList inputs;
  for (const auto& [node, axis] : arguments) {
    if (axis != kUnbatched) inputs = with_batched(inputs, graph::split_complex({&node, 1}), axis);
  }
  const BatchedList outputs =
      run_batched(*closure.program, batch, with_batched(inputs, closure.captures, kUnbatched));
  if (traced.arrays.empty()) {
    raise_unless_traced(outputs[0].node);
    return {};
  }
  // The result that each output is, or is a part of.
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < traced.arrays.size(); ++i) {
    owners.insert(owners.end(), is_complex(traced.arrays[i].dtype()) ? 2 : 1, i);
  }

  NodeList results;
  for (Batched output : outputs) {
    const std::size_t i = owners[results.size()];
    const MappedAxis axis = traced.out_axes[i];
    if (!axis) output = shared_if_equal(output, *closure.program, results.size(), inputs.size());
    const int rank = traced.arrays[i].ndim() + 1;
    if (!axis && output.varies()) {
      fail(ErrorKind::Value, "vmap: ", traced.name(i),
           " differs between the members, so its axis cannot be None");
    }
    if (axis && !has_axis(rank, *axis)) {
      fail(ErrorKind::Value, "vmap: ", traced.name(i), " is ", traced.arrays[i].type(),
           " for each member, so its out_axes must be from ", -rank, " to ", rank - 1, ", not ",
           *axis);
    }
    results.push_back(axis ? batch.along(output, (*axis + rank) % rank) : output.node);
  }
  return ops::beside(problem.arguments, arrays_like(traced.arrays, results));
}

}  // namespace frit::flat
