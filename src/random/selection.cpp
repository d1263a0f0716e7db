// Choosing among things, and putting them in order.

#include <bit>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sorting.h"
#include "ops/core/axes.h"
#include "random/draw.h"
#include "random/integers.h"
#include "random/loops.h"
#include "random/parameters.h"

namespace frit::random {
namespace {

// From these sizes on, drawing a few items costs less than shuffling them all.
constexpr std::int64_t kLargePopulation = 1024;
constexpr std::int64_t kItemsPerDraw = 16;
// Beside a larger logit, float32 would round the noise enough to favour the first category.
constexpr double kLargeLogit = 256;

Array gather(const Array& x, const graph::Nodes& indices) {
  return Array(graph::gather(x.node(), indices));
}

Array scatter(const Array& x, const graph::Nodes& indices, const Array& values) {
  return Array(graph::scatter(graph::Combine::Replace, x.node(), values.node(), indices));
}

/// Fisher and Yates's shuffle of 0 ... n - 1, down each column of an (n, columns) array.
Array shuffle_recipe(const Draw& draw) {
  const Array last = ops::positions(draw.shape[0], 1).astype(DType::UInt64);
  const Array partners = uniform_up_to(draw.key, draw.shape, last).astype(DType::Int64);
  const graph::NodePtr columns = graph::iota(draw.shape[1]);
  const auto step = [&](const Array& i, const Arrays& state) -> Arrays {
    const graph::Nodes partner = {gather(partners, {i.node()}).node(), columns};
    const Array moved = scatter(state[0], {i.node()}, gather(state[0], partner));
    return {scatter(moved, partner, broadcast_to(i, columns->shape()))};
  };
  return repeat_for(draw.shape[0], {zeros(draw.shape, DType::Int64)}, step)[0];
}

Array shuffled_positions(std::string_view operation, const Key& key, std::int64_t length,
                         std::int64_t columns) {
  const Draw draw = make_draw(operation, key, Shape{length, columns}, DType::Int64);
  return length == 0 || columns == 0 ? zeros(draw.shape, DType::Int64)
                                     : sample(shuffle_recipe, draw);
}

/// Draws again for every repeat until there is none. That treats all items alike, so each sequence
/// of different ones is as likely as any other.
Array few_without_replacement(const Draw& draw) {
  const std::int64_t count = element_count(draw.shape);
  using State = std::tuple<Array, Array, Array>;
  const auto step = [&](const State& state) -> State {
    const auto& [round, chosen, is_repeat] = state;
    const Array fresh = uniform_up_to(fold_in(draw.key, round), {count}, draw.parameters[0]);
    const Array next = where(is_repeat, fresh.astype(DType::Int64), chosen);
    const graph::Nodes order = {argsort(next).node()};
    const Array sorted = gather(next, order);
    const Array follows_equal = (sorted == roll(sorted, {1})) & (ops::positions(count) > 0);
    return {round + 1, next, scatter(is_repeat, order, follows_equal)};
  };
  const State start = {zeros({}, DType::UInt32), zeros({count}, DType::Int64),
                       ones({count}, DType::Bool)};
  const auto has_repeat = [](const State& state) { return any(std::get<2>(state)); };
  return reshape(std::get<1>(while_loop(has_repeat, step, start)), draw.shape);
}

/// The positions of a vector's elements, greatest first, by a bitonic network.
Array descending_order(const Array& scores) {
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(scores.size()));
  const int levels = std::countr_zero<std::uint64_t>(padded);
  const Array place = ops::positions(padded);
  const auto step = [&](const Array& /*counter*/, const Arrays& state) -> Arrays {
    const auto& [score, origin, block, stride] = std::tie(state[0], state[1], state[2], state[3]);
    const graph::Nodes partner = {(place ^ stride).node()};
    const Array other = gather(score, partner);
    const Array keeps_greater = ((place & stride) == 0) == ((place & block) == 0);
    const Array swaps = where(keeps_greater, other > score, other < score);
    return {where(swaps, other, score), where(swaps, gather(origin, partner), origin),
            where(stride == 1, 2 * block, block), where(stride == 1, block, stride >> 1)};
  };
  const Array start = pad(scores, {{0, padded - scores.size()}}, PadMode::Constant,
                          -std::numeric_limits<double>::infinity());
  return repeat_for(levels * (levels + 1) / 2, {start, place, 2, 1}, step)[1];
}

Array weighted_with_replacement(const Draw& draw) {
  const Array totals = cumsum(checked_weights("choice", draw.parameters[0]));
  const Array total = totals[-1];
  // In (0, 1], so that a leading weight of 0 is never chosen.
  const Array share = 1 - half_open_uniform(one_to_two(draw.key, draw.shape, DType::Float64));
  return searchsorted(totals, maximum(total * share, std::numeric_limits<double>::denorm_min()));
}

/// Adding Gumbel noise to the logarithms ranks the items as successive draws would.
Array weighted_without_replacement(const Draw& draw) {
  const std::int64_t count = element_count(draw.shape);
  const Array weights = checked_weights("choice", draw.parameters[0]);
  const Array scores =
      log(weights) + standard_gumbel(one_to_two(draw.key, weights.shape(), DType::Float64));
  const Array chosen = reshape(ops::slice_axis(descending_order(scores), 0, 0, count), draw.shape);
  return ops::checked(
      chosen, count_nonzero(weights) < count,
      {ErrorKind::Value,
       concat("choice: fewer than ", count,
              " of the weights p are above zero. Draw fewer, or with replacement")});
}

Array choose_positions(const Key& key, std::int64_t population, const Shape& shape, bool replace,
                       const std::optional<Array>& p) {
  Draw draw = make_draw("choice", key, shape, DType::Int64);
  const std::int64_t count = element_count(shape);
  if (p && p->shape() != Shape{population}) {
    fail(ErrorKind::Value, "choice: p has shape ", p->shape(), ", but there are ", population,
         " items");
  }
  if (count == 0) return zeros(shape, DType::Int64);
  if (population == 0 || (!replace && count > population)) {
    fail(ErrorKind::Value, "choice: cannot draw ", count, " from ", population, " items",
         replace ? "" : " without replacement");
  }
  if (p) {
    draw.parameters = {p->astype(DType::Float64)};
    return sample(replace ? weighted_with_replacement : weighted_without_replacement, draw);
  }
  if (replace || count == 1) return randint(key, shape, 0, population);
  if (population >= kLargePopulation && count <= population / kItemsPerDraw) {
    draw.parameters = {Array(population - 1).astype(DType::UInt64)};
    return sample(few_without_replacement, draw);
  }
  return reshape(ops::slice_axis(shuffled_positions("choice", key, population, 1), 0, 0, count),
                 shape);
}

/// A rare category wins by the far tail of its noise, which comes from the uniforms next to 1. In
/// float32 those are too few, so there more bits say where in its cell a uniform lies.
Array categorical_noise(const Draw& draw) {
  if (draw.dtype == DType::Float64)
    return standard_gumbel(one_to_two(draw.key, draw.shape, draw.dtype));
  constexpr double kNearOne = 0x1p-12;
  const auto [source, extra] = fine_source(draw.key, draw.shape);
  const Array u = half_open_uniform(source);
  const double cell = epsilon(draw.dtype);
  const Array gap = ((1 - cell) - u) + (extra * cell);
  return -log(where(gap < kNearOne, gap * (1 + (0.5 * gap)), -log(maximum(u, tiny(draw.dtype)))));
}

/// The length of the range that the scalar `x` stands for.
std::int64_t range_length(std::string_view operation, const Array& x) {
  ops::require_integers(operation, "a number of items", x);
  const auto length = x.item<std::int64_t>();
  if (length < 0) fail(ErrorKind::Value, operation, ": the number of items is negative: ", length);
  return length;
}

}  // namespace

Array categorical(const Key& key, const Array& logits, int axis,
                  const std::optional<Shape>& shape) {
  const int position = ops::normalize_axis("categorical", axis, logits.ndim());
  const std::int64_t categories = logits.shape()[position];
  if (categories == 0)
    fail(ErrorKind::Value, "categorical: logits of shape ", logits.shape(), " have no category");
  const DType dtype = logits.dtype() == DType::Float32 ? DType::Float32 : DType::Float64;
  const Array scores = as_float("categorical", logits, dtype);
  const Array greatest = max(scores, position, true);
  const Array checked = require_all(
      {"categorical", "the logits", "must hold a finite number, and no NaN or +infinity"},
      scores - where(abs(greatest) > kLargeLogit, greatest, 0), isfinite(greatest), {scores});

  const Shape batch = select_axes(logits.shape(), other_axes(logits.ndim(), {position}));
  const Shape result = result_shape("categorical", shape, batch);
  const auto* split_point = result.end() - (logits.ndim() - 1 - position);
  Shape noise(result.begin(), split_point);
  noise.push_back(categories);
  noise.append(split_point, result.end());
  const Recipe recipe = [](const Draw& draw) {
    return categorical_noise(draw) + draw.parameters[0];
  };
  const ops::Composition composition;
  return composition.finish(
      argmax(sample(recipe, make_draw("categorical", key, noise, dtype, {checked})),
             position - logits.ndim()));
}

Array permutation(const Key& key, const Array& x, int axis, bool independent) {
  if (x.ndim() == 0) {
    ops::normalize_axis("permutation", axis, 1);
    return ravel(shuffled_positions("permutation", key, range_length("permutation", x), 1));
  }
  const int position = ops::normalize_axis("permutation", axis, x.ndim());
  const std::int64_t length = x.shape()[position];
  if (x.size() == 0) return x;
  if (!independent)
    return take(x, ravel(shuffled_positions("permutation", key, length, 1)), position,
                TakeMode::Clip);
  const Array lines = moveaxis(x, position, 0);
  const Array order = shuffled_positions("permutation", key, length, x.size() / length);
  return moveaxis(take_along_axis(lines, reshape(order, lines.shape()), 0), 0, position);
}

Array choice(const Key& key, const Array& a, const Shape& shape, bool replace,
             const std::optional<Array>& p, int axis) {
  if (a.ndim() == 0) return choose_positions(key, range_length("choice", a), shape, replace, p);
  const int position = ops::normalize_axis("choice", axis, a.ndim());
  return take(a, choose_positions(key, a.shape()[position], shape, replace, p), position,
              TakeMode::Clip);
}

}  // namespace frit::random
