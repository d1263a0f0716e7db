#include "loops/nest.h"

#include <algorithm>

#include "base/text.h"

namespace frit::loops {
namespace {

constexpr double kGuessedTrips = 256;
constexpr double kGuessedEarlyTrips = 16;

double block_work(const Nest& nest, const Block& block) {
  double work = 0;
  for (const Id id : block.statements) {
    work += own_cost(nest[id]);
    if (has_body(nest[id].kind)) work += nest.trips(id) * (block_work(nest, nest.body(id)) + 1);
  }
  return work;
}

class Printer {
 public:
  Printer(const Nest& nest, const std::map<Id, std::string>& titles)
      : nest_(nest), titles_(titles) {}

  std::string print(const Block& block, const std::string& indent) const {
    std::string text;
    for (const Id id : block.statements) {
      const Statement& statement = nest_[id];
      if (statement.kind == Kind::Constant || statement.kind == Kind::Affine) continue;
      text += indent;
      if (is_value(statement.kind) || (has_body(statement.kind) && !nest_.body(id).yields.empty()))
        append(text, 'v', id, " = ");
      for (const char letter : describe(id)) {
        text += letter;
        if (letter == '\n') text += indent + "  ";
      }
      if (statement.lanes > 1) append(text, " in ", statement.lanes, " lanes");
      if (statement.poll_interval > 0) append(text, "; poll every ", statement.poll_interval);
      text += '\n';
      if (has_body(statement.kind)) text += print(nest_.body(id), indent + "  ");
    }
    if (!block.yields.empty()) append(text, indent, "yield ", list(block.yields), '\n');
    return text;
  }

 private:
  std::string value(Id id) const {
    const Statement& statement = nest_[id];
    if (statement.kind == Kind::Constant) return scalar_text(statement.dtype, statement.bits);
    if (statement.kind != Kind::Affine) return concat('v', id);
    std::string text;
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      if (i > 0) text += " + ";
      if (statement.coefficients[i] != 1) append(text, statement.coefficients[i], '*');
      text += value(statement.operands[i]);
    }
    return statement.number == 0 ? text : concat(text, " + ", statement.number);
  }

  std::string list(const Ids& ids) const {
    return join(ids, ", ", [&](Id id) { return value(id); });
  }

  std::string ranges(Id id) const {
    return join(nest_.body(id).variables, ", ", [&](Id variable) {
      return concat(value(variable), " < ", nest_.extent(variable));
    });
  }

  static std::string_view combine_name(graph::Combine combine) {
    return combine == graph::Combine::Replace ? "" : info(scalar_op(combine)).name;
  }

  std::string describe(Id id) const {
    const Statement& statement = nest_[id];
    const Ids& operands = statement.operands;
    const auto element = [&] {
      return concat('b', statement.buffer, '[', value(operands[0]), ']');
    };
    switch (statement.kind) {
      case Kind::Constant:
      case Kind::Variable:
      case Kind::Affine: return value(id);
      case Kind::Quotient: return concat('(', list(operands), ") / ", statement.number);
      case Kind::Remainder: return concat('(', list(operands), ") % ", statement.number);
      case Kind::Scalar:
        return concat(info(statement.scalar).name, '.', statement.dtype, ' ', list(operands));
      case Kind::Load: return element();
      case Kind::Store:
        return concat(element(), ' ', combine_name(statement.combines[0]), "= ", value(operands[1]),
                      operands.size() > 2 ? " if " + value(operands[2]) : "");
      case Kind::Map: return "map " + ranges(id);
      case Kind::Reduce:
        return concat(
            "reduce ", join(statement.combines, ", ", combine_name), " over ", ranges(id),
            operands.empty() ? "" : concat("; ", statement.number, " from ", list(operands)));
      case Kind::Loop:
        return concat(statement.number == 1 ? "while " : "loop ", list(nest_.body(id).variables),
                      " from ", list(operands));
      case Kind::If: return "if " + list(operands);
      case Kind::Result: return concat(list(operands), '.', statement.number);
      case Kind::Launch:
      case Kind::Kernel:
      case Kind::Call: return titles_.at(id);
      case Kind::Swap: return concat("swap b", statement.buffer, ", b", statement.other_buffer);
      case Kind::Alloc: return concat("alloc b", statement.buffer);
    }
    return {};
  }

  const Nest& nest_;
  const std::map<Id, std::string>& titles_;
};

}  // namespace

std::int64_t Nest::reduced_length(Id reduce) const {
  std::int64_t length = 1;
  for (const Id variable : body(reduce).variables) length *= extent(variable);
  return length;
}

double Nest::trips(Id id) const {
  const Statement& statement = statements[id];
  if (statement.kind != Kind::Loop) {
    return static_cast<double>(statement.operands.empty() ? reduced_length(id) : statement.number);
  }
  const Statement& lower = statements[statement.operands[0]];
  const Statement& upper = statements[statement.operands[1]];
  if (statement.number == 1) return kGuessedEarlyTrips;
  const double most =
      std::max(static_cast<double>(upper.range.high) - static_cast<double>(lower.range.low), 0.0);
  const bool is_known = lower.kind == Kind::Constant && upper.kind == Kind::Constant;
  return is_known ? most : std::min(most, kGuessedTrips);
}

int own_cost(const Statement& statement) {
  constexpr int kDivisionCost = 8;
  switch (statement.kind) {
    case Kind::Scalar: return info(statement.scalar).cost;
    case Kind::Quotient:
    case Kind::Remainder: return kDivisionCost;
    case Kind::Load:
    case Kind::Store: return 1;
    case Kind::Constant:
    case Kind::Variable:
    case Kind::Affine:
    case Kind::Map:
    case Kind::Reduce:
    case Kind::Loop:
    case Kind::If:
    case Kind::Result:
    case Kind::Launch:
    case Kind::Kernel:
    case Kind::Call:
    case Kind::Swap:
    case Kind::Alloc: break;
  }
  return 0;
}

double estimate_work(const Nest& nest) { return block_work(nest, nest.blocks[0]); }

std::string to_string(const Nest& nest, const std::map<Id, std::string>& titles) {
  return Printer(nest, titles).print(nest.blocks[0], "");
}

}  // namespace frit::loops
