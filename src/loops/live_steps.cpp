#include "loops/live_steps.h"

#include <algorithm>
#include <map>

#include "math/element_loop.h"

namespace frit::loops {
namespace {

using graph::ScalarOp;
using Known = std::map<Id, Bits>;

std::optional<Bits> fold_known(const Nest& nest, const Statement& statement, const Known& known) {
  const auto bits_of = [&](Id id) -> std::optional<Bits> {
    if (nest[id].kind == Kind::Constant) return nest[id].bits;
    const auto found = known.find(id);
    return found == known.end() ? std::nullopt : std::optional(found->second);
  };
  const Ids& operands = statement.operands;
  SmallVector<Bits, 4> bits;
  for (const Id operand : operands) {
    if (const std::optional<Bits> each = bits_of(operand)) bits.push_back(*each);
  }
  if (bits.size() == operands.size())
    return math::evaluate(statement.scalar, nest[operands.back()].dtype, statement.dtype, bits);
  if (statement.scalar == ScalarOp::Select && bits_of(operands[0]))
    return bits_of(operands[bits[0] != 0 ? 1 : 2]);
  if (statement.scalar == ScalarOp::And && !bits.empty() && bits[0] == 0) return 0;
  return std::nullopt;
}

bool yields_identities_unless(const Nest& nest, Id reduce, Id test) {
  const Block& body = nest.body(reduce);
  Known known = {{test, 0}};
  for (const Id id : body.statements) {
    if (nest[id].kind != Kind::Scalar || id == test) continue;
    if (const std::optional<Bits> bits = fold_known(nest, nest[id], known)) known[id] = *bits;
  }
  for (std::size_t i = 0; i < body.yields.size(); ++i) {
    const auto found = known.find(body.yields[i]);
    if (found == known.end() ||
        found->second != graph::identity(nest[reduce].combines[i], nest[body.yields[i]].dtype))
      return false;
  }
  return true;
}

}  // namespace

Id end_of_live_steps(const Nest& nest, Id reduce) {
  const Block& body = nest.body(reduce);
  const auto has_effect = [&](Id id) { return !is_value(nest[id].kind); };
  if (body.variables.size() != 1 || std::ranges::any_of(body.statements, has_effect)) return kNoId;
  for (const Id id : body.statements) {
    const Statement& test = nest[id];
    if (test.kind != Kind::Scalar || test.scalar != ScalarOp::Less ||
        test.operands[0] != body.variables[0])
      continue;
    const Id end = test.operands[1];
    if (end != body.variables[0] && std::ranges::count(body.statements, end) == 0 &&
        yields_identities_unless(nest, reduce, id))
      return end;
  }
  return kNoId;
}

}  // namespace frit::loops
