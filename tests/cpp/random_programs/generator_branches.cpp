#include "random_programs/generator.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::random_programs {

using graph::NodePtr;
using graph::ScalarOp;

// With a mask as its condition, the body leaves the other elements as they are.
NodePtr Generator::branch(const NodePtr& x) {
  const bool has_mask = x->type.rank() > 0 && dice_.percent(30);
  NodeList carries = {x};
  for (std::int64_t count = dice_.one_of({0, 0, 1, 2}); count > 0; --count)
    carries.push_back(has_mask || lanewise_ ? operand({dice_.dtype(), x->shape()}) : pick());
  const NodePtr condition = has_mask ? operand({DType::Bool, x->shape()}) : scalar(DType::Bool);

  const NodeList outer_pool = pool_;
  const auto body = [&](const NodePtr& mask, std::span<const NodePtr> old) {
    pool_.insert(pool_.end(), old.rbegin(), old.rend());
    grow(dice_.between(0, 4));
    NodeList next;
    for (const NodePtr& carry : old) {
      const NodePtr changed = next_carry(carry);
      next.push_back(has_mask ? graph::elementwise(ScalarOp::Select, {mask, changed, carry})
                              : changed);
      pool_.push_back(next.back());
    }
    return next;
  };
  const NodeList results = transforms::make_if(condition, carries, body);
  pool_ = transforms::joined(outer_pool, results);
  return results[0];
}

NodePtr Generator::call(const NodePtr& x) {
  const NodeList outer_pool = pool_;
  graph::Closure body;
  {
    const graph::Trace trace;
    grow(dice_.between(0, 3));
    body = trace.close(NodeList{next_carry(x), pick()});
  }
  const auto kind = dice_.percent(50) ? graph::CallKind::Plain : graph::CallKind::Checkpoint;
  const NodeList results =
      graph::make_results(graph::call_operation(body.program, kind), graph::Nodes(body.captures));
  pool_ = transforms::joined(outer_pool, results);
  return results[0];
}

}  // namespace frit::random_programs
