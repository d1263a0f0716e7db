#include "ops/python_numbers/relations.h"

#include <algorithm>
#include <map>

#include "graph/trace.h"
#include "ops/core/operands.h"

namespace frit::ops {
namespace {

using graph::NodePtr;
using graph::Primitive;
using graph::ScalarOp;
using Wide = __int128;

// These keep the search short, and its sums within 128 bits.
constexpr int kDeepest = 8;
constexpr int kMostSubstitutions = 48;
constexpr Wide kLargestFactor = 1 << 20;

bool computes(const NodePtr& node, ScalarOp op) {
  return node->abstract && node->primitive() == Primitive::Elementwise &&
         node->operation.scalar == op;
}

bool is_index(const NodePtr& node) { return node->type == Type{.dtype = DType::Int64}; }

Range interval(const NodePtr& node) { return range_of(Array(node, true)); }

Wide number_in(const NodePtr& node) { return from_bits<std::int64_t>(node->operation.bits()); }

bool is_same(const NodePtr& x, const NodePtr& y) {
  return x == y || (x->is_immediate() && y->is_immediate() && number_in(x) == number_in(y));
}

// A sum of multiples of Int64 scalars.
class Sum {
 public:
  enum class Overflow : std::uint8_t { Wraps, IsAvoided };
  struct Term {
    NodePtr node;
    Wide factor = 0;
  };

  explicit Sum(Overflow overflow) : overflow_(overflow) {}

  void add(const NodePtr& node, Wide factor, int depth = kDeepest) {
    if (node->is_immediate()) {
      constant += factor * number_in(node);
    } else if (depth == 0 || !add_parts(node, factor, depth - 1)) {
      Term& term = terms[node->serial];
      term = {node, term.factor + factor};
      if (term.factor == 0) terms.erase(node->serial);
    }
  }

  Wide constant = 0;
  /// The newest comes first.
  std::map<std::uint64_t, Term, std::greater<>> terms;

 private:
  bool add_parts(const NodePtr& node, Wide factor, int depth) {
    if (!node->abstract || !is_index(node)) return false;
    if (node->primitive() == Primitive::Check && overflow_ == Overflow::Wraps) {
      add(node->operands[0], factor, depth);
      return true;
    }
    const bool multiplies = computes(node, ScalarOp::Multiply);
    if (!multiplies && !computes(node, ScalarOp::Add) && !computes(node, ScalarOp::Subtract))
      return false;
    const ScalarOp op = node->operation.scalar;
    NodePtr x = node->operands[0];
    NodePtr y = node->operands[1];
    if (overflow_ == Overflow::IsAvoided &&
        !range_of(DType::Int64).holds(range_of(op, interval(x), interval(y))))
      return false;
    if (!multiplies) {
      add(x, factor, depth);
      add(y, op == ScalarOp::Add ? factor : -factor, depth);
      return true;
    }
    if (x->is_immediate()) std::swap(x, y);
    const Wide product = y->is_immediate() ? factor * number_in(y) : kLargestFactor;
    if (product <= -kLargestFactor || product >= kLargestFactor) return false;
    add(x, product, depth);
    return true;
  }

  Overflow overflow_;
};

// The values that a term may be replaced by, in order to bound it from one side.
struct Substitutes {
  graph::Nodes nodes;
  Wide offset = 0;
  /// Whether each is a bound by itself. Otherwise the worst of them is.
  bool each_bounds = true;
};

Substitutes substitutes_for(const NodePtr& node, bool from_above) {
  if (const Bounds bounds = bounds_of(Array(node, true)); bounds.first)
    return from_above ? Substitutes{{bounds.end}, -1} : Substitutes{{bounds.first}};
  if (!computes(node, ScalarOp::Select)) return {};
  const NodePtr& test = node->operands[0];
  Substitutes sides{.nodes = {node->operands[1], node->operands[2]}, .each_bounds = false};
  if (!computes(test, ScalarOp::Less) || !is_index(test->operands[0])) return sides;
  // Python's `min` and `max`.
  const std::size_t lesser = from_above ? 0 : 1;
  sides.each_bounds = is_same(test->operands[0], sides.nodes[lesser]) &&
                      is_same(test->operands[1], sides.nodes[1 - lesser]);
  return sides;
}

// Fourier-Motzkin elimination, of the newest term that has bounds in terms of older ones.
Wide greatest(const Sum& sum, int& budget) {
  Wide most = sum.constant;
  for (const auto& [serial, term] : sum.terms) {
    const Range range = interval(term.node);
    most += term.factor * static_cast<std::int64_t>(term.factor > 0 ? range.high : range.low);
  }
  for (const auto& [serial, term] : sum.terms) {
    const auto [nodes, offset, each_bounds] = substitutes_for(term.node, term.factor > 0);
    if (nodes.empty() || --budget < 0) continue;
    std::vector<Wide> found;
    for (const NodePtr& node : nodes) {
      Sum replaced = sum;
      replaced.terms.erase(serial);
      replaced.constant += term.factor * offset;
      replaced.add(node, term.factor);
      found.push_back(greatest(replaced, budget));
    }
    return std::min(most, each_bounds ? std::ranges::min(found) : std::ranges::max(found));
  }
  return most;
}

long double greatest_difference(const NodePtr& x, const NodePtr& y) {
  Sum sum(Sum::Overflow::IsAvoided);
  sum.add(x, 1);
  sum.add(y, -1);
  int budget = kMostSubstitutions;
  return static_cast<long double>(greatest(sum, budget));
}

void narrow(const NodePtr& node, const Range& range) {
  if (!node->abstract || !graph::Trace::facts_about(*node)) return;
  Bounds bounds = bounds_of(Array(node, true));
  // A branch that is never taken is left to the checks.
  if (std::max(bounds.range.low, range.low) > std::min(bounds.range.high, range.high)) return;
  bounds.range = intersection(bounds.range, range);
  assume(Array(node, true), bounds);
  // People test `i + 1 < n`, and then write `i + 1` again.
  Sum sum(Sum::Overflow::IsAvoided);
  sum.add(node, 1);
  if (sum.terms.size() != 1) return;
  const auto& [base, factor] = sum.terms.begin()->second;
  const auto offset = static_cast<long double>(sum.constant);
  if (base != node && factor == 1)
    narrow(base, range_of(ScalarOp::Subtract, bounds.range, {offset, offset}));
}

// x + gap <= y
void assume_order(const NodePtr& x, int gap, const NodePtr& y) {
  const Range words = range_of(DType::Int64);
  narrow(x, {words.low, interval(y).high - gap});
  narrow(y, {interval(x).low + gap, words.high});
}

bool is_bool(const NodePtr& node, bool value) {
  return node->is_immediate() && node->dtype() == DType::Bool &&
         (node->operation.bits() != 0) == value;
}

void assume_comparison(const NodePtr& test, bool value) {
  const NodePtr& x = test->operands[0];
  const NodePtr& y = test->operands[1];
  const bool is_strict = computes(test, ScalarOp::Less);
  if (is_strict || computes(test, ScalarOp::LessEqual))
    return value ? assume_order(x, is_strict ? 1 : 0, y) : assume_order(y, is_strict ? 0 : 1, x);
  if (!computes(test, value ? ScalarOp::NotEqual : ScalarOp::Equal)) return;
  if (interval(x).low >= interval(y).high) assume_order(y, 1, x);
  if (interval(y).low >= interval(x).high) assume_order(x, 1, y);
}

void assume_condition(const NodePtr& flag, bool value, int depth) {
  if (depth == 0 || !flag->abstract || flag->primitive() != Primitive::Elementwise ||
      flag->type != Type{.dtype = DType::Bool})
    return;
  const graph::Nodes& operands = flag->operands;
  const auto follow = [&](std::size_t i, bool is_true) {
    assume_condition(operands[i], is_true, depth - 1);
  };
  if (computes(flag, ScalarOp::Not) ||
      (computes(flag, ScalarOp::Equal) && is_bool(operands[1], false))) {
    follow(0, !value);
  } else if (computes(flag, value ? ScalarOp::And : ScalarOp::Or)) {
    follow(0, value);
    follow(1, value);
  } else if (computes(flag, ScalarOp::Select)) {
    // Python's `and` and `or`, of which one side cannot have given this value.
    if ((value && operands[2] == operands[0]) || is_bool(operands[2], !value)) {
      follow(0, true);
      follow(1, value);
    } else if ((!value && operands[1] == operands[0]) || is_bool(operands[1], !value)) {
      follow(0, false);
      follow(2, value);
    }
  } else if (operands.size() == 2 && is_index(operands[0])) {
    assume_comparison(flag, value);
  }
}

}  // namespace

Range range_of_difference(const Array& x, const Array& y) {
  const Range plain = range_of(ScalarOp::Subtract, range_of(x), range_of(y));
  if (!is_index(x.node()) || !is_index(y.node()) || plain.is_point()) return plain;
  const Range found{-greatest_difference(y.node(), x.node()),
                    greatest_difference(x.node(), y.node())};
  // The bounds contradict each other in a loop that takes no step.
  return found.low <= found.high ? intersection(found, plain) : plain;
}

Range narrow_range_of(const Array& x) { return range_of_difference(x, constant(0)); }

std::optional<std::int64_t> fixed_difference(const Array& x, const Array& y) {
  if (!is_index(x.node()) || !is_index(y.node())) return std::nullopt;
  Sum sum(Sum::Overflow::Wraps);
  sum.add(x.node(), 1);
  sum.add(y.node(), -1);
  return sum.terms.empty() ? std::optional(static_cast<std::int64_t>(sum.constant)) : std::nullopt;
}

void assume_condition(const NodePtr& flag, bool value) { assume_condition(flag, value, kDeepest); }

}  // namespace frit::ops
