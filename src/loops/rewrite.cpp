#include "loops/rewrite.h"

#include <algorithm>

#include "base/fail.h"

namespace frit::loops {

Ids Rewriter::Copy::operator()(const Ids& ids) const {
  Ids copied;
  for (const Id id : ids) copied.push_back(values[id]);
  return copied;
}

Rewriter::Rewriter(const Nest& source, Hook hook, NestBuilder builder)
    : source_(source),
      hook_(hook),
      builder_(std::move(builder)),
      copies_{{std::vector(source.statements.size(), kNoId)}} {}

void Rewriter::fork(Id variable, const Ids& values) {
  if (values.size() > 1) copies_.resize(values.size(), Copy(copies_[0]));
  for (std::size_t i = 0; i < copies_.size(); ++i)
    copies_[i].values[variable] = values[i % values.size()];
}

void Rewriter::copy(std::span<const Id> statements, std::span<Copy> copies) {
  for (const Id id : statements) {
    if (hook_(*this, id)) continue;
    const Statement& statement = source_[id];
    if (!has_body(statement.kind)) {
      for (Copy& each : copies) each.values[id] = copy_value(statement, each);
    } else if (can_share_body(statement, copies)) {
      copy_with_body(id, copies);
    } else {
      for (Copy& each : copies) copy_with_body(id, {&each, 1});
    }
  }
}

Id Rewriter::copy_value(const Statement& statement, const Copy& copy) {
  const Ids operands = copy(statement.operands);
  switch (statement.kind) {
    case Kind::Constant: return builder_.constant(statement.dtype, statement.bits);
    case Kind::Affine: {
      Index sum{.constant = statement.number};
      for (std::size_t i = 0; i < operands.size(); ++i)
        sum = sum + (builder_.index(operands[i]) * statement.coefficients[i]);
      return builder_.affine(sum);
    }
    case Kind::Quotient:
    case Kind::Remainder: return builder_.divide(statement.kind, operands[0], statement.number);
    case Kind::Scalar: return builder_.scalar(statement.scalar, statement.dtype, operands);
    case Kind::Load:
      return builder_.load(statement.buffer, statement.dtype, operands[0], statement.range);
    case Kind::Store:
      builder_.store(statement.buffer, operands[0], operands[1], statement.combines[0],
                     operands.size() > 2 ? operands[2] : kNoId);
      return kNoId;
    case Kind::Result: return copy.results.at(statement.operands[0])[statement.number];
    case Kind::Variable:
    case Kind::Map:
    case Kind::Reduce:
    case Kind::Loop:
    case Kind::If:
    case Kind::Launch:
    case Kind::Kernel:
    case Kind::Call:
    case Kind::Swap:
    case Kind::Alloc: break;
  }
  internal_error("a statement of a kernel cannot be copied");
}

// Only if every copy is sure to take the same steps.
bool Rewriter::can_share_body(const Statement& owner, std::span<const Copy> copies) {
  if (owner.kind == Kind::Loop && owner.number == 1) return false;
  const auto bounds =
      std::span(owner.operands).first(std::min(owner.operands.size(), graph::kFirstCarryOperand));
  return std::ranges::all_of(copies, [&](const Copy& each) {
    return std::ranges::all_of(bounds,
                               [&](Id id) { return each.values[id] == copies[0].values[id]; });
  });
}

void Rewriter::copy_with_body(Id id, std::span<Copy> copies) {
  const Statement& source = source_[id];
  const Block& body = source_.body(id);
  const bool is_loop = source.kind == Kind::Loop;
  const auto counters = std::span(body.variables).first(is_loop ? 1 : body.variables.size());
  const auto carries = std::span(body.variables).subspan(counters.size());
  const auto copy_variable = [&](Id variable) {
    return builder_.variable(source_[variable].dtype, source_[variable].range);
  };

  Statement owner = source;
  owner.operands = copies[0]({source.operands.begin(), source.operands.end() - carries.size()});
  owner.combines.clear();
  builder_.open_block();
  for (const Id counter : counters) {
    const Id shared = copy_variable(counter);
    for (Copy& each : copies) each.values[counter] = shared;
  }
  for (Copy& each : copies) {
    for (std::size_t i = 0; i < carries.size(); ++i) {
      owner.operands.push_back(each.values[source.operands[graph::kFirstCarryOperand + i]]);
      each.values[carries[i]] = copy_variable(carries[i]);
    }
    for (const graph::Combine combine : source.combines) owner.combines.push_back(combine);
  }
  copy(body.statements, copies);

  Ids yields;
  for (const Copy& each : copies) {
    for (const Id yield : each(body.yields)) yields.push_back(yield);
  }
  const Ids results = builder_.close_block(std::move(owner), yields);
  const Id* next = results.begin();
  for (Copy& each : copies) {
    each.results[id] = {next, next + body.yields.size()};
    next += body.yields.size();
  }
}

Nest Rewriter::finish() && {
  Nest nest = std::move(builder_).finish();
  nest.is_ordered = source_.is_ordered;
  nest.is_further_piece = source_.is_further_piece;
  return nest;
}

Nest rewrite(const Nest& nest, Rewriter::Hook hook) {
  Rewriter rewriter(nest, hook);
  rewriter.copy(nest.blocks[0].statements);
  return std::move(rewriter).finish();
}

Nest in_sequence(std::span<const Nest> nests) {
  NestBuilder builder;
  for (const Nest& nest : nests) {
    Rewriter rewriter(nest, kKeepAll, std::move(builder));
    rewriter.copy(nest.blocks[0].statements);
    builder = std::move(rewriter.builder());
  }
  Nest whole = std::move(builder).finish();
  whole.is_further_piece = nests[0].is_further_piece;
  return whole;
}

}  // namespace frit::loops
