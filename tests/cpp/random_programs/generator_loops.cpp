#include <algorithm>
#include <utility>

#include "base/shape_math.h"
#include "random_programs/generator.h"

namespace frit::random_programs {
namespace {

using graph::NodePtr;
using graph::ScalarOp;

constexpr std::size_t kMaxNesting = 3;
// Elements times trips, over all the open loops.
constexpr std::int64_t kMaxLoopWork = 1'500'000;

}  // namespace

// The form that the compiler gives it follows from `lanewise_` and from the size of the state.
NodePtr Generator::loop(const NodePtr& x, std::int64_t least_trips) {
  if (counters_.size() == kMaxNesting) return elementwise(x);
  const bool lanewise = lanewise_ || dice_.percent(40);
  const bool stops_early = dice_.percent(25);
  NodeList carries = {x};
  for (std::int64_t count = dice_.one_of({0, 0, 1, 1, 2}); count > 0; --count) {
    const Type sibling{dice_.percent(60) ? x->dtype() : dice_.dtype(), x->shape()};
    carries.push_back(dice_.percent(20)               ? scalar(dice_.dtype())
                      : lanewise || dice_.percent(50) ? operand(sibling)
                                                      : pick());
  }
  const std::size_t state_count = carries.size() + (stops_early ? 1 : 0);
  for (std::int64_t count = dice_.one_of({0, 0, 0, 1, 2}); count > 0; --count) {
    const Shape row =
        dice_.percent(75) && x->type.size() < max_elements_ / 3 ? x->shape() : Shape{};
    carries.push_back(operand({x->dtype(), concatenated({dice_.one_of({2, 3, 3, 4})}, row)}));
  }
  if (stops_early) carries.insert(carries.begin(), graph::constant(DType::Bool, dice_.percent(90)));

  const std::int64_t affordable = kMaxLoopWork / ((max_elements_ + 1000) * repeats_);
  const std::int64_t trips = std::min(
      std::max<std::int64_t>(dice_.one_of({-2, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 11, 40}), least_trips),
      std::max<std::int64_t>(affordable, 2));
  const std::int64_t first = dice_.one_of({0, 0, 0, 1, -3, 1000});
  const NodePtr lower = bound(first);
  NodePtr upper = bound(first + trips);
  if (!counters_.empty() && dice_.percent(30)) {
    upper = graph::elementwise(ScalarOp::Minimum, {upper, counters_.back()});
  }

  const NodeList outer_pool = pool_;
  const bool outer_lanewise = std::exchange(lanewise_, lanewise);
  const std::int64_t outer_repeats = repeats_;
  repeats_ *= std::max<std::int64_t>(trips, 1);
  if (lanewise) {
    std::erase_if(pool_, [&](const NodePtr& each) {
      return each->type.rank() > 0 && each->shape() != x->shape();
    });
  }
  const NodeList results = graph::loop(
      lower, upper, carries,
      [&](const NodePtr& counter, std::span<const NodePtr> parameters) {
        NodeList next = loop_body(counter, parameters.first(state_count), stops_early);
        for (const NodePtr& rows : parameters.subspan(state_count)) {
          next.push_back(write_row(rows, counter, next[stops_early ? 1 : 0]));
        }
        return next;
      },
      stops_early);
  pool_ = outer_pool;
  lanewise_ = outer_lanewise;
  repeats_ = outer_repeats;

  pool_.insert(pool_.end(), results.begin(), results.end());
  return results[stops_early ? 1 : 0];
}

// As a scan keeps its outputs, or as their derivative is gathered.
NodePtr Generator::write_row(const NodePtr& rows, const NodePtr& counter, const NodePtr& state) {
  const NodePtr last = integer(rows->shape()[0] - 1);
  const NodePtr position =
      dice_.percent(60) ? counter : graph::elementwise(ScalarOp::Subtract, {last, counter});
  const NodePtr row =
      rows->type.rank() == state->type.rank() + 1 ? state : graph::convert(counter, rows->dtype());
  // Float sums keep their order here, because each step has one index.
  return graph::scatter(dice_.percent(70) ? graph::Combine::Replace : combine(rows->dtype()), rows,
                        row, {position});
}

NodePtr Generator::bound(std::int64_t value) {
  if (dice_.percent(60)) return integer(value);
  NodePtr traced = input({DType::Int64}, dice_.integers(1, value, value));
  if (dice_.percent(70)) return traced;
  const NodePtr low_bit = graph::elementwise(ScalarOp::And, {operand({DType::Int64}), integer(1)});
  return graph::elementwise(ScalarOp::Add, {traced, low_bit});
}

Generator::NodeList Generator::loop_body(const NodePtr& counter, std::span<const NodePtr> carries,
                                         bool stops_early) {
  const std::span<const NodePtr> state = carries.subspan(stops_early ? 1 : 0);
  counters_.push_back(counter);
  pool_.push_back(counter);
  pool_.insert(pool_.end(), state.rbegin(), state.rend());
  grow(dice_.between(0, 5));
  NodeList next;
  for (const NodePtr& carry : state) {
    next.push_back(next_carry(carry));
    pool_.push_back(next.back());
  }
  if (next.size() > 1 && next[0]->type == next[1]->type && dice_.percent(40)) {
    next[1] = std::exchange(next[0], dice_.percent(50) ? state[1] : next[1]);
  }
  if (stops_early) {
    const NodePtr goes_on = condition(counter, state, next);
    next.insert(next.begin(), goes_on);
  }
  counters_.pop_back();
  return next;
}

NodePtr Generator::next_carry(const NodePtr& carry) {
  if (dice_.percent(5)) return carry;
  if (dice_.percent(20)) return operand(carry->type);
  if (!lanewise_ && carry->type.rank() > 0 && dice_.percent(50)) {
    if (dice_.percent(50)) return scatter(carry);
    return dice_.percent(50) ? stencil(carry) : update_slice(carry);
  }
  NodePtr latest = graph::convert(pool_.back(), carry->dtype());
  if (latest->shape() != carry->shape() && latest->type.rank() > 0) {
    Dims axes = dice_.permutation(latest->type.rank());
    latest = lanewise_ ? scalar(carry->dtype())
                       : graph::reduce(combine(carry->dtype()), latest, std::move(axes));
  }
  const NodePtr mixed =
      graph::elementwise(graph::scalar_op(combine(carry->dtype())), {carry, latest});
  return graph::convert(elementwise(mixed), carry->dtype());
}

// Whether to go on. It may also freeze the lanes that are done, as a batched `while` does.
NodePtr Generator::condition(const NodePtr& counter, std::span<const NodePtr> old,
                             std::span<NodePtr> next) {
  if (dice_.percent(30)) {
    return graph::elementwise(ScalarOp::NotEqual, {counter, integer(dice_.between(0, 3))});
  }
  const NodePtr limit = operand_or_scalar(old[0]->type);
  if (dice_.percent(60)) {
    const NodePtr active = graph::elementwise(ScalarOp::Less, {old[0], limit});
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (old[i]->shape() != active->shape()) continue;
      next[i] = graph::elementwise(ScalarOp::Select, {active, next[i], old[i]});
    }
  }
  const NodePtr active = graph::elementwise(ScalarOp::Less, {next[0], limit});
  return graph::reduce(graph::Combine::Maximum, active, dice_.permutation(active->type.rank()));
}

}  // namespace frit::random_programs
