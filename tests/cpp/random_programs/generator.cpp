#include "random_programs/generator.h"

#include "base/shape_math.h"
#include "graph/contraction.h"
#include "graph/routine_calls.h"

#include <algorithm>

#include "graph/verify.h"

namespace frit::random_programs {
namespace {

using graph::Combine;
using graph::NodePtr;
using graph::ScalarOp;

// Elements times steps: it keeps an example within tens of milliseconds in the reference engine.
constexpr std::int64_t kMaxChainWork = 4'000'000;

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

// Engines may differ in a NaN's sign and payload, so no operation may see them.
NodePtr without_nan(const NodePtr& x) {
  if (!is_float(x->dtype())) return x;
  const NodePtr is_number = graph::elementwise(ScalarOp::Equal, {x, x});
  return graph::elementwise(ScalarOp::Select, {is_number, x, graph::constant(x->dtype(), -7)});
}

// Takes as many of the operands as the operation needs, and repeats the first if they are too few.
NodePtr apply(ScalarOp op, graph::Nodes operands) {
  operands.resize(graph::info(op).arity, NodePtr(operands[0]));
  if (op == ScalarOp::CopySign) operands[1] = without_nan(operands[1]);
  return graph::elementwise(op, std::move(operands));
}

}  // namespace

Example generate(std::uint64_t seed) { return Generator(seed).finish(); }

Generator::Generator(std::uint64_t seed)
    : dice_(seed), max_elements_(dice_.one_of({6, 24, 24, 100, 100, 700, 700, 20'000, 400'000})) {}

Example Generator::finish() {
  for (std::int64_t count = dice_.between(1, 2); count > 0; --count) {
    pool_.push_back(input({dice_.dtype(), dice_.shape(max_elements_)}));
  }
  grow(dice_.between(1, dice_.one_of({3, 8, 16})));
  NodeList outputs = {pool_.back()};
  for (std::int64_t count = dice_.below(4); count > 0; --count) outputs.push_back(pick());
  const graph::Closure closure = trace_.close(outputs);
  graph::verify(*closure.program);
  return {.program = closure.program, .inputs = std::move(inputs_), .lazy = dice_.percent(40)};
}

void Generator::grow(std::int64_t steps) {
  for (; steps > 0; --steps) {
    NodePtr result = step(pick());
    pool_.push_back(std::move(result));
  }
}

NodePtr Generator::step(const NodePtr& x) {
  std::int64_t roll = dice_.below(lanewise_ ? 46 : 100);
  const auto share = [&](int percent) { return (roll -= percent) < 0; };
  if (share(33)) return elementwise(x);
  if (share(2)) return chain(x);
  if (share(8)) return loop(x);
  if (share(2)) return branch(x);
  if (share(1)) return call(x);
  if (share(2)) return batched_loop(x);
  if (share(13)) return view(x);
  if (share(10)) return reduce(x);
  if (share(4)) return outer_reduction(x);
  if (share(3)) return dice_.percent(50) ? time_steps(x) : stencil(x);
  if (share(4)) return concatenate(x);
  if (share(5)) return update_slice(x);
  if (share(5)) return gather(x);
  if (share(5)) return scatter(x);
  if (share(2)) return check(x);
  if (dice_.percent(40)) return contraction(x);
  return dice_.percent(40) ? matrix_product(x) : small_routine(x);
}

NodePtr Generator::pick() {
  const auto reach = dice_.one_of<std::int64_t>({1, 1, 3, 100});
  return pool_[pool_.size() - 1 - dice_.below(std::min(reach, std::ssize(pool_)))];
}

NodePtr Generator::input(const Type& type) { return input(type, dice_.elements(type)); }

NodePtr Generator::input(const Type& type, Bytes elements) {
  inputs_.push_back({.elements = std::move(elements), .donated = dice_.percent(50)});
  return trace_.parameter(type);
}

NodePtr Generator::scalar(DType dtype) {
  if (dice_.percent(25)) return input({.dtype = dtype});
  if (dice_.percent(30)) return graph::constant(dtype, dice_.between(-1, 2));
  return graph::constant_bits(dtype, dice_.element(dtype, 20));
}

NodePtr Generator::operand(const Type& type) {
  for (int attempt = 0; attempt < 4; ++attempt) {
    const NodePtr x = graph::convert(pick(), type.dtype);
    if (broadcasts_to(x->shape(), type.shape)) return graph::broadcast(x, type.shape);
    if (!lanewise_ && x->type.size() == type.size()) return graph::reshape(x, type.shape);
  }
  if (dice_.percent(15)) {
    return graph::convert(graph::reshape(graph::iota(type.size()), type.shape), type.dtype);
  }
  Type smaller = type;
  for (std::int64_t& length : smaller.shape) length = dice_.percent(20) ? 1 : length;
  return graph::broadcast(input(smaller), type.shape);
}

NodePtr Generator::operand_or_scalar(const Type& type) {
  if (dice_.percent(30)) return scalar(type.dtype);
  return dice_.percent(20) ? input(type) : operand(type);
}

// One whose operands and result all have this dtype.
ScalarOp Generator::scalar_op(DType dtype) {
  for (;;) {
    const ScalarOp op = dice_.percent(40)
                            ? dice_.one_of({ScalarOp::Add, ScalarOp::Subtract, ScalarOp::Multiply})
                            : static_cast<ScalarOp>(dice_.between(static_cast<int>(ScalarOp::Add),
                                                                  graph::kScalarOpCount - 1));
    if (!graph::is_comparison(op) && graph::accepts(graph::info(op).domain, dtype)) return op;
  }
}

Combine Generator::combine(DType dtype) {
  if (dtype == DType::Bool || dice_.percent(35)) {
    return dice_.one_of({Combine::Minimum, Combine::Maximum});
  }
  return dice_.percent(80) ? Combine::Add : Combine::Multiply;
}

NodePtr Generator::elementwise(const NodePtr& x) {
  const DType dtype = x->dtype();
  if (dice_.percent(14)) return graph::convert(x, dice_.dtype());
  // UInt32 accepts the operations that few other dtypes do.
  if (dice_.percent(5)) return elementwise(graph::convert(x, DType::UInt32));
  if (dtype != DType::Bool && dice_.percent(4)) {
    DType target = DType::Bool;
    while (target == DType::Bool || item_size(target) != item_size(dtype)) target = dice_.dtype();
    return graph::bitcast(without_nan(x), target);
  }
  graph::Nodes operands = {x, operand_or_scalar(x->type)};
  if (dice_.percent(18)) {
    const ScalarOp comparison =
        dice_.one_of({ScalarOp::Equal, ScalarOp::NotEqual, ScalarOp::Less, ScalarOp::LessEqual});
    NodePtr mask = apply(comparison, operands);
    if (dice_.percent(30)) return mask;
    if (dice_.percent(25)) mask = operand_or_scalar({DType::Bool, x->shape()});
    return apply(ScalarOp::Select, {mask, operand_or_scalar(x->type), x});
  }
  const ScalarOp op = scalar_op(dtype);
  if (graph::info(op).arity > 1 && dice_.percent(40)) std::swap(operands[0], operands[1]);
  while (std::ssize(operands) < graph::info(op).arity)
    operands.push_back(operand_or_scalar(x->type));
  return apply(op, operands);
}

// What a Python loop leaves behind: a few operations, over and over.
NodePtr Generator::chain(const NodePtr& x) {
  struct Link {
    ScalarOp op;
    NodePtr other;  // null for the value from before the previous link
    bool new_scalar_each_time;
  };
  std::vector<Link> links;
  std::int64_t cost = 1;
  for (std::int64_t count = dice_.between(1, 4); count > 0; --count) {
    links.push_back({scalar_op(x->dtype()),
                     dice_.percent(30) ? nullptr : operand_or_scalar(x->type), dice_.percent(8)});
    cost += graph::info(links.back().op).cost;
  }
  const std::int64_t affordable = kMaxChainWork / ((x->type.size() + 100) * repeats_ * cost);
  const std::int64_t rounds =
      std::clamp<std::int64_t>(std::min(affordable, 1500 / cost), 2, dice_.between(2, 300));
  NodePtr previous = x;
  NodePtr current = x;
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (const auto& [op, other, new_scalar_each_time] : links) {
      const NodePtr second = new_scalar_each_time ? scalar(x->dtype()) : other ? other : previous;
      previous = std::exchange(current, apply(op, {current, second}));
    }
    if (round == rounds / 2 && dice_.percent(20)) pool_.push_back(current);
  }
  return current;
}

NodePtr Generator::reduce(const NodePtr& x) {
  Dims axes = dice_.permutation(x->type.rank());
  if (!axes.empty()) axes.resize(dice_.between(1, axes.size()));
  NodePtr result = graph::reduce(combine(x->dtype()), x, axes);
  if (dice_.percent(70)) return result;
  // As a normalisation does, bring it back to its operand.
  Shape kept = x->shape();
  for (const std::int64_t axis : axes) kept[axis] = 1;
  result = graph::broadcast(graph::reshape(result, kept), x->shape());
  return apply(scalar_op(x->dtype()), {x, result});
}

// Each row of x meets each row of another matrix. Either may lie in memory by columns.
NodePtr Generator::outer_reduction(const NodePtr& x) {
  const auto columns = dice_.one_of<std::int64_t>({2, 3, 5, 9, 17, 33, 70, 131});
  if (x->type.rank() == 0 || x->type.size() == 0 ||
      x->type.size() * columns * repeats_ > kMaxChainWork / 8) {
    return reduce(x);
  }
  const std::int64_t length = x->shape()[dice_.below(x->type.rank())];
  const std::int64_t rows = x->type.size() / length;
  const Shape shape = {rows, columns, length};
  const auto spread = [&](NodePtr matrix, const Shape& kept) {
    const std::int64_t count = matrix->type.size() / length;
    if (dice_.percent(50))
      matrix = graph::transpose(graph::reshape(matrix, {length, count}), {1, 0});
    return graph::broadcast(graph::reshape(matrix, kept), shape);
  };
  const NodePtr left = spread(x, {rows, 1, length});
  const NodePtr right = spread(input({x->dtype(), {columns, length}}), {1, columns, length});
  const NodePtr terms = apply(scalar_op(x->dtype()), {left, right});
  const NodePtr result = graph::reduce(combine(x->dtype()), terms, {2});
  return result->type.size() > max_elements_ && !counters_.empty() ? reduce(x) : result;
}

NodePtr Generator::check(const NodePtr& x) {
  const NodePtr values = graph::convert(pick(), DType::Int64);
  const NodePtr fails = apply(ScalarOp::Equal, {values, integer(dice_.between(-30, 30))});
  const NodePtr faults = apply(ScalarOp::Select, {fails, values, integer(graph::kNoFault)});
  return graph::check(x, faults, {.kind = ErrorKind::Index, .message = "found {}"});
}

// Small integers keep the product exact, whatever order the library adds in.
NodePtr Generator::matrix_product(const NodePtr& x) {
  if (x->type.rank() != 2 || x->shape()[0] * 3 > max_elements_) return elementwise(x);
  const auto exact = [&](const NodePtr& matrix) {
    return graph::convert(graph::convert(matrix, DType::Int8), DType::Float64);
  };
  const std::int64_t columns = dice_.between(1, 3);
  const NodePtr right = exact(operand({DType::Int8, {columns, x->shape()[1]}}));
  const NodePtr product =
      graph::library(graph::Routine::MatrixProduct, {exact(x), graph::transpose(right, {1, 0})},
                     {{DType::Float64, {x->shape()[0], columns}}})[0];
  return graph::convert(product, DType::Int64);
}

// Only a small one has columns, so none goes to BLAS.
NodePtr Generator::contraction(const NodePtr& x) {
  constexpr std::int64_t kSmallSize = 500;
  const DType dtype = is_float(x->dtype()) ? x->dtype() : DType::Float32;
  const bool is_small = x->type.size() <= std::min(kSmallSize, max_elements_ / 3);
  const Shape left = concatenated(x->shape(), {1});
  Shape right = concatenated(x->shape(), {is_small ? dice_.between(1, 3) : 1});
  Shape result = right;
  for (int axis = 0; axis < x->type.rank(); ++axis) {
    if (dice_.percent(80)) (dice_.percent(50) ? right : result)[axis] = 1;
  }
  using enum graph::TangentSide;
  const NodePtr y = operand({dtype, right});
  return graph::contraction(graph::reshape(graph::convert(x, dtype), left), y, result,
                            dice_.one_of({Neither, Neither, Left, Right}));
}

// Each element of x scales a matrix of its own.
NodePtr Generator::small_routine(const NodePtr& x) {
  const std::int64_t side = dice_.one_of({1, 2, 2, 3, 4, 9});
  if (x->type.size() * side * side > max_elements_) return elementwise(x);
  const DType dtype = is_float(x->dtype()) ? x->dtype() : DType::Float32;
  const Shape shape = concatenated(x->shape(), {side, side});
  const auto matrices = [&] { return graph::broadcast(operand({dtype, {side, side}}), shape); };
  const NodePtr scales = graph::reshape(graph::convert(x, dtype), concatenated(x->shape(), {1, 1}));
  const NodePtr a =
      graph::elementwise(ScalarOp::Add, {graph::broadcast(scales, shape), matrices()});
  NodeList results;
  switch (dice_.between(0, 3)) {
    case 0: results = graph::solve(a, matrices()); break;
    case 1: results = graph::cholesky(a); break;
    case 2: results = graph::determinant(a); break;
    default: {
      const bool is_lower = dice_.percent(50);
      results = graph::solve_triangular(a, matrices(), is_lower, dice_.percent(30));
    }
  }
  return results[dice_.percent(70) ? 0 : dice_.between(0, std::ssize(results) - 1)];
}

}  // namespace frit::random_programs
