#include "random/loops.h"

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/build.h"
#include "graph/trace.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::random {
namespace {

// A limit keeps a loop with bad parameters from hanging. Good ones reach it once in 2^128 draws.
constexpr std::int64_t kMaxProposals = 128;
static_assert(2 * kMaxProposals <= kSparePosition);

std::vector<graph::NodePtr> nodes_of(const Arrays& arrays) {
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(arrays.size());
  for (const Array& array : arrays) nodes.push_back(array.node());
  return nodes;
}

graph::Closure trace_step(const Arrays& state, Step step) {
  graph::Trace trace;
  const Array counter(trace.parameter({.dtype = DType::Int64}));
  Arrays parameters;
  for (const Array& carry : state) parameters.emplace_back(trace.parameter(carry.type()));
  return trace.close(nodes_of(step(counter, parameters)), graph::Literals::MakeConstant);
}

Arrays record_loop(std::int64_t count, const Arrays& state, Step step, bool is_masked) {
  const auto results = transforms::make_loop(
      {.stops_early = is_masked, .is_masked = is_masked}, graph::constant(DType::Int64, 0),
      graph::constant(DType::Int64, count), nodes_of(state), trace_step(state, step));
  return Arrays(results.begin(), results.end());
}

}  // namespace

Arrays repeat_for(std::int64_t count, const Arrays& state, Step step) {
  return record_loop(count, state, step, false);
}

Arrays repeat_while_active(std::int64_t limit, const Shape& shape, const Arrays& state, Step step) {
  Arrays carries = {any(broadcast_to(state[0], shape))};
  for (const Array& each : state) carries.push_back(broadcast_to(each, shape));
  // The compiler recognises this form, and runs it with each element's state in registers.
  const auto masked_step = [&](const Array& counter, const Arrays& flag_and_state) {
    const Arrays old(flag_and_state.begin() + 1, flag_and_state.end());
    const Arrays updated = step(counter, old);
    const Array active = old[0] & updated[0];
    Arrays next = {any(active), active};
    for (std::size_t i = 1; i < old.size(); ++i) next.push_back(where(old[0], updated[i], old[i]));
    return next;
  };
  const Arrays results = record_loop(limit, carries, masked_step, true);
  return Arrays(results.begin() + 1, results.end());
}

Streams Streams::labelled(const Array& other) const {
  Streams streams = *this;
  streams.label = other;
  return streams;
}

Array Streams::source(const Array& position, DType dtype) const {
  return one_to_two(threefry(keys, {label, position}), dtype);
}

Array first_accepted(const Streams& streams, const Array& wanted, DType dtype,
                     FunctionRef<Proposal(const Array& first, const Array& second)> propose) {
  const auto step = [&](const Array& round, const Arrays& /*state*/) -> Arrays {
    const Proposal proposal =
        propose(streams.source(2 * round, dtype), streams.source(2 * round + 1, dtype));
    return {!proposal.is_accepted, proposal.value};
  };
  return repeat_while_active(kMaxProposals, streams.shape(), {wanted, zeros({}, dtype)}, step)[1];
}

}  // namespace frit::random
