#include <algorithm>
#include <utility>

#include "base/shape_math.h"
#include "random_programs/generator.h"
#include "transforms/vmap/batch.h"

namespace frit::random_programs {

using graph::NodePtr;
using graph::ScalarOp;

// A loop under `vmap`. The sizes lie on both sides of a vector's and of what registers hold.
NodePtr Generator::batched_loop(const NodePtr& x) {
  if (!counters_.empty() || repeats_ > 100) return elementwise(x);
  const std::int64_t members = dice_.one_of({2, 5, 16, 37, 64, 67, 131});
  const std::int64_t elements = dice_.one_of({3, 8, 17, 24, 40, 70, 130});
  const Type member{x->dtype(), dice_.percent(50) ? Shape{elements} : dice_.shape(elements)};

  const NodeList outer_pool = pool_;
  const std::int64_t outer_elements = std::exchange(max_elements_, elements);
  const std::int64_t outer_repeats = std::exchange(repeats_, repeats_ * members / 2);
  graph::Closure closure;
  {
    graph::Trace trace;
    pool_ = {trace.parameter(member)};
    grow(dice_.below(2));
    NodeList outputs = {dice_.percent(15) ? batched_loop(pool_[0]) : loop(pool_[0], 40)};
    outputs.push_back(pool_.back());
    closure = trace.close(outputs);
  }
  pool_ = outer_pool;
  max_elements_ = outer_elements;
  repeats_ = outer_repeats;

  const transforms::Batch batch{.size = members};
  const auto batched = [&](const Type& type) {
    const auto axis = static_cast<int>(dice_.percent(60) ? 0 : dice_.between(0, type.rank()));
    return transforms::Batched{input({type.dtype, batch.shape_with(type.shape, axis)}), axis};
  };
  transforms::BatchedList arguments = {batched(member)};
  // A scalar may be a loop's bound, which has to stay small.
  for (const NodePtr& capture : closure.captures) {
    const bool varies = capture->type.rank() > 0 && dice_.percent(50);
    arguments.push_back(varies ? batched(capture->type) : transforms::Batched{capture});
  }
  const NodeList results = transforms::run_stacked(*closure.program, batch, arguments);
  pool_.push_back(results[1]);
  return results[0];
}

// Steps on a grid that is too large for a core's cache, with the borders and the sources that
// simulations have.
NodePtr Generator::time_steps(const NodePtr& x) {
  if (!counters_.empty() || max_elements_ < 100'000) return stencil(x);
  const std::int64_t columns = dice_.one_of({1, 37, 64, 301});
  const Type grid{DType::Float32, {dice_.between(100'000, 300'000) / columns, columns}};
  const auto add = [](const NodePtr& left, const NodePtr& right) {
    return graph::elementwise(ScalarOp::Add, {left, right});
  };
  const auto rows = [&](const NodePtr& of, std::int64_t first, std::int64_t count) {
    return graph::slice(of, {first, 0}, {1, 1}, {count, columns});
  };
  const auto change = [&](const NodePtr& u, const NodePtr& counter) {
    const std::int64_t height = grid.shape[0];
    const std::int64_t row = dice_.one_of({std::int64_t{0}, height / 2, dice_.below(height)});
    const std::int64_t shift = dice_.one_of({std::int64_t{1}, std::int64_t{3}, height - 2});
    switch (dice_.below(4)) {
      case 0: return stencil(u);
      case 1:
        return add(u, graph::concatenate({rows(u, shift, height - shift), rows(u, 0, shift)}, 0));
      case 2: return graph::update_slice(u, rows(u, height - 1 - row, 1), {row, 0}, {1, 1});
      default: {
        const NodePtr point = graph::slice(u, {row, 0}, {1, 1}, {1, 1});
        return graph::update_slice(u, add(point, graph::convert(counter, grid.dtype)), {row, 0},
                                   {1, 1});
      }
    }
  };
  const auto body = [&](const NodePtr& counter, std::span<const NodePtr> carries) {
    NodePtr u = stencil(carries[0]);
    for (std::int64_t count = dice_.between(1, 3); count > 0; --count) u = change(u, counter);
    return NodeList{u};
  };
  const NodeList start = {input(grid)};
  return graph::loop(integer(0), bound(dice_.between(2, 9)), start, body, false)[0];
}

}  // namespace frit::random_programs
