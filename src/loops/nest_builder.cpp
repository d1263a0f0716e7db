#include "loops/nest_builder.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "math/element_loop.h"

namespace frit::loops {
namespace {

using graph::ScalarOp;

// Values within this bound can be added, or multiplied by a checked factor, without overflow.
constexpr std::int64_t kAffineBound = std::int64_t{1} << 48;
constexpr std::size_t kMaxDepth = 64;

bool is_small(const Range& range) { return range.is_within(-kAffineBound, kAffineBound); }

int deepest(std::uint64_t depths) { return static_cast<int>(std::bit_width(depths)) - 1; }

}  // namespace

NestBuilder::NestBuilder() { open_block(); }

NestBuilder::Depths NestBuilder::depths_of(std::span<const Id> values) const {
  Depths depths = 1;
  for (const Id value : values) depths |= Depths{1} << depths_[value];
  return depths;
}

Id NestBuilder::place(Statement statement, int depth) {
  const auto id = static_cast<Id>(nest_.statements.size());
  open_[depth].uses |= depths_of(statement.operands);
  Block& block = nest_.blocks[open_[depth].id];
  if (statement.kind == Kind::Variable) {
    block.variables.push_back(id);
  } else {
    block.statements.push_back(id);
  }
  nest_.statements.push_back(std::move(statement));
  depths_.push_back(depth);
  return id;
}

Id NestBuilder::intern(Statement statement) {
  Hasher hasher;
  hasher.add((static_cast<int>(statement.kind) << 16) | (static_cast<int>(statement.dtype) << 8) |
             static_cast<int>(statement.scalar));
  hasher.add(statement.bits);
  hasher.add(statement.number);
  hasher.add(statement.buffer);
  hasher.add(statement.coefficients);
  for (const Id operand : statement.operands) hasher.add(operand);
  const auto [entry, is_new] = known_.try_emplace(hasher.finish());
  if (is_new) {
    const int depth = deepest(depths_of(statement.operands));
    entry->second = place(std::move(statement), depth);
  }
  return entry->second;
}

Id NestBuilder::constant(DType dtype, Bits bits) {
  Statement statement{.dtype = dtype, .bits = bits};
  const auto value = from_bits<std::int64_t>(bits);
  if (dtype == DType::Int64) statement.range = {value, value};
  return intern(std::move(statement));
}

Id NestBuilder::scalar(ScalarOp op, DType dtype, const Ids& operands) {
  if (const std::optional<Id> folded = fold(op, dtype, operands)) return *folded;
  return intern({.kind = Kind::Scalar,
                 .dtype = dtype,
                 .scalar = op,
                 .operands = operands,
                 .range = dtype == DType::Int64 ? scalar_range(op, operands) : Range{}});
}

std::optional<Id> NestBuilder::fold(ScalarOp op, DType dtype, const Ids& operands) {
  SmallVector<Bits, 4> bits;
  for (const Id operand : operands) {
    if (nest_[operand].kind == Kind::Constant) bits.push_back(nest_[operand].bits);
  }
  const DType operand_dtype = nest_[operands.back()].dtype;
  if (bits.size() == operands.size()) {
    return constant(dtype, math::evaluate(op, operand_dtype, dtype, bits));
  }
  if (op == ScalarOp::Select && nest_[operands[0]].kind == Kind::Constant) {
    return operands[bits[0] != 0 ? 1 : 2];
  }
  if (dtype == DType::Bool && bits.size() == 1 && (op == ScalarOp::And || op == ScalarOp::Or)) {
    const bool decides = (bits[0] != 0) == (op == ScalarOp::Or);
    return operands[(nest_[operands[0]].kind == Kind::Constant) == decides ? 0 : 1];
  }
  if (operands.size() != 2) return std::nullopt;
  if (operand_dtype == DType::Int64) return fold_by_range(op, operands[0], operands[1]);
  if (operand_dtype != DType::UInt64 || !is_comparison(op)) return std::nullopt;
  // Bounds checks compare as unsigned, to test both ends at once.
  const std::optional<Id> left = as_signed(operands[0]);
  const std::optional<Id> right = as_signed(operands[1]);
  return left && right ? fold_by_range(op, *left, *right) : std::nullopt;
}

// The Int64 that a UInt64 is known to equal.
std::optional<Id> NestBuilder::as_signed(Id value) {
  const Statement& statement = nest_[value];
  Id same = value;
  if (statement.kind == Kind::Constant) {
    same = constant(DType::Int64, statement.bits);
  } else if (statement.kind == Kind::Scalar && statement.scalar == ScalarOp::Convert) {
    same = statement.operands[0];
  }
  return nest_[same].range.low >= 0 ? std::optional(same) : std::nullopt;
}

std::optional<Id> NestBuilder::fold_by_range(ScalarOp op, Id left, Id right) {
  const Range a = nest_[left].range;
  const Range b = nest_[right].range;
  const auto decided = [&](bool is_true, bool is_false) -> std::optional<Id> {
    if (!is_true && !is_false) return std::nullopt;
    return constant(DType::Bool, is_true ? 1 : 0);
  };
  if (op == ScalarOp::Less) return decided(a.high < b.low, a.low >= b.high);
  if (op == ScalarOp::LessEqual) return decided(a.high <= b.low, a.low > b.high);
  if (op == ScalarOp::Minimum || op == ScalarOp::Maximum) {
    if (a.high <= b.low) return op == ScalarOp::Minimum ? left : right;
    if (b.high <= a.low) return op == ScalarOp::Minimum ? right : left;
  }
  if (!is_small(a) || !is_small(b)) return std::nullopt;
  if (op == ScalarOp::Add) return affine(index(left) + index(right));
  if (op == ScalarOp::Subtract) return affine(index(left) + (index(right) * -1));
  if (op != ScalarOp::Multiply) return std::nullopt;
  if (a.low == a.high) return affine_multiple(right, a.low);
  return b.low == b.high ? affine_multiple(left, b.low) : std::nullopt;
}

std::optional<Id> NestBuilder::affine_multiple(Id value, std::int64_t factor) {
  const std::int64_t bound = kAffineBound / std::max<std::int64_t>(std::abs(factor), 1);
  const Index form = index(value);
  const auto fits = [&](const Index::Term& term) {
    return range(Index{.terms = {term}}).is_within(-bound, bound);
  };
  if (std::abs(form.constant) > bound || !std::ranges::all_of(form.terms, fits))
    return std::nullopt;
  return affine(form * factor);
}

Range NestBuilder::scalar_range(ScalarOp op, const Ids& operands) const {
  const Statement& last = nest_[operands.back()];
  if (op == ScalarOp::Convert && !is_float(last.dtype) && item_size(last.dtype) < 8) {
    return {decode<std::int64_t>(last.dtype, lowest(last.dtype)),
            decode<std::int64_t>(last.dtype, highest(last.dtype))};
  }
  if (operands.size() < 2) return {};
  const Range a = nest_[operands[operands.size() - 2]].range;
  const Range b = last.range;
  if (op == ScalarOp::Minimum) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == ScalarOp::Maximum) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == ScalarOp::Select) return {std::min(a.low, b.low), std::max(a.high, b.high)};
  if (op == ScalarOp::Remainder && b.low > 0) return {0, b.high - 1};
  return {};
}

Id NestBuilder::load(BufferId buffer, DType dtype, Id position, Range range) {
  return intern({.kind = Kind::Load,
                 .dtype = dtype,
                 .buffer = buffer,
                 .operands = {position},
                 .range = range});
}

void NestBuilder::store(BufferId buffer, Id position, Id value, graph::Combine combine,
                        Id condition) {
  Ids operands = {position, value};
  if (condition != kNoId) {
    if (nest_[condition].kind != Kind::Constant) {
      operands.push_back(condition);
    } else if (nest_[condition].bits == 0) {
      return;
    }
  }
  open_.back().has_stores = true;
  place({.kind = Kind::Store,
         .dtype = nest_[value].dtype,
         .buffer = buffer,
         .operands = operands,
         .combines = {combine}},
        static_cast<int>(open_.size()) - 1);
}

Id NestBuilder::affine(const Index& index) {
  if (index.is_constant()) return number(index.constant);
  if (index.constant == 0 && index.terms.size() == 1 && index.terms[0].coefficient == 1) {
    return index.terms[0].value;
  }
  Statement statement{.kind = Kind::Affine, .number = index.constant, .range = range(index)};
  for (const auto& [value, coefficient] : index.terms) {
    statement.operands.push_back(value);
    statement.coefficients.push_back(coefficient);
  }
  return intern(std::move(statement));
}

Index NestBuilder::index(Id value) const {
  const Statement& statement = nest_[value];
  if (statement.range.low == statement.range.high) return {.constant = statement.range.low};
  if (statement.kind != Kind::Affine) return Index::of(value);
  Index index{.constant = statement.number};
  for (std::size_t i = 0; i < statement.operands.size(); ++i) {
    index.terms.push_back({statement.operands[i], statement.coefficients[i]});
  }
  return index;
}

Range NestBuilder::range(const Index& index) const {
  Range sum{index.constant, index.constant};
  for (const auto& [value, coefficient] : index.terms) {
    const auto [low, high] = nest_[value].range;
    sum.low += coefficient * (coefficient > 0 ? low : high);
    sum.high += coefficient * (coefficient > 0 ? high : low);
  }
  return sum;
}

Id NestBuilder::divide(Kind kind, Id value, std::int64_t divisor) {
  const auto [low, high] = nest_[value].range;
  if (low == high) return number(kind == Kind::Quotient ? low / divisor : low % divisor);
  return intern({.kind = kind,
                 .number = divisor,
                 .operands = {value},
                 .range = kind == Kind::Quotient ? Range{low / divisor, high / divisor}
                                                 : Range{0, divisor - 1}});
}

void NestBuilder::open_block() {
  ensure(open_.size() < kMaxDepth, "a kernel's loops are nested too deeply");
  open_.push_back({.id = static_cast<BlockId>(nest_.blocks.size())});
  nest_.blocks.emplace_back();
}

Id NestBuilder::variable(DType dtype, Range range) {
  return place({.kind = Kind::Variable, .dtype = dtype, .range = range},
               static_cast<int>(open_.size()) - 1);
}

Ids NestBuilder::close_block(Statement owner, const Ids& yields) {
  const OpenBlock closed = open_.back();
  open_.pop_back();
  const int parent = static_cast<int>(open_.size()) - 1;
  const Depths outer_uses =
      (closed.uses | depths_of(yields) | depths_of(owner.operands)) & ~(Depths{1} << open_.size());
  const int depth = closed.has_stores ? parent : deepest(outer_uses);
  open_[depth].uses |= outer_uses;
  open_[depth].has_stores |= closed.has_stores;
  nest_.blocks[closed.id].yields = yields;
  owner.body = closed.id;
  const Id id = place(std::move(owner), depth);
  Ids results;
  for (const Id yield : yields) {
    results.push_back(intern({.kind = Kind::Result,
                              .dtype = nest_[yield].dtype,
                              .number = std::ssize(results),
                              .operands = {id}}));
  }
  return results;
}

Nest NestBuilder::finish() && {
  std::vector<bool> needed(nest_.statements.size());
  for (auto id = static_cast<Id>(needed.size()); id-- > 0;) {
    const Statement& statement = nest_[id];
    if (statement.kind == Kind::Store) needed[id] = true;
    if (has_body(statement.kind) && !needed[id]) {
      const auto stores = [&](Id inner) { return nest_[inner].kind == Kind::Store; };
      needed[id] =
          statement.kind == Kind::Map || std::ranges::any_of(nest_.body(id).statements, stores);
    }
    if (!needed[id]) continue;
    for (const Id operand : statement.operands) needed[operand] = true;
    if (!has_body(statement.kind)) continue;
    for (const Id yield : nest_.body(id).yields) needed[yield] = true;
  }
  for (Block& block : nest_.blocks)
    std::erase_if(block.statements, [&](Id id) { return !needed[id]; });
  return std::move(nest_);
}

}  // namespace frit::loops
