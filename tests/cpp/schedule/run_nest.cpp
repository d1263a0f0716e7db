#include "schedule/run_nest.h"

#include <stdexcept>

#include "graph/reduction_order.h"
#include "math/element_loop.h"

namespace frit::loops {
namespace {

using graph::Combine;

Bits joined(Combine combine, DType dtype, Bits left, Bits right) {
  const std::array<Bits, 2> operands = {left, right};
  return math::evaluate(scalar_op(combine), dtype, dtype, operands);
}

Bits tree_of_neighbours(Combine combine, DType dtype, std::vector<Bits> level) {
  while (level.size() > 1) {
    std::vector<Bits> next;
    for (std::size_t i = 0; i < level.size(); i += 2)
      next.push_back(i + 1 < level.size() ? joined(combine, dtype, level[i], level[i + 1])
                                          : level[i]);
    level = next;
  }
  return level[0];
}

Bits in_order(Combine combine, DType dtype, const std::vector<Bits>& elements) {
  std::vector<Bits> blocks;
  for (std::size_t start = 0; start < elements.size(); start += graph::kBlockLength) {
    std::vector<Bits> partials(graph::kPartialCount, graph::identity(combine, dtype));
    for (std::size_t i = start; i < elements.size() && i < start + graph::kBlockLength; ++i) {
      Bits& partial = partials[i % partials.size()];
      partial = joined(combine, dtype, partial, elements[i]);
    }
    for (std::size_t half = partials.size() / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i)
        partials[i] = joined(combine, dtype, partials[i], partials[i + half]);
    }
    blocks.push_back(partials[0]);
  }
  return tree_of_neighbours(combine, dtype, blocks);
}

class Interpreter {
 public:
  Interpreter(const Nest& nest, Memory& memory)
      : nest_(nest), memory_(memory), values_(nest.statements.size()) {}

  std::vector<Bits> run(const Block& block) {
    for (const Id id : block.statements) values_[id] = evaluate(id);
    return all(block.yields);
  }

 private:
  std::vector<Bits> all(const Ids& ids) const {
    std::vector<Bits> found;
    for (const Id id : ids) found.push_back(values_[id]);
    return found;
  }

  Bits evaluate(Id id) {
    const Statement& statement = nest_[id];
    const std::vector<Bits> operands = all(statement.operands);
    const Kind kind = statement.kind;
    if (kind == Kind::Constant) return statement.bits;
    if (kind == Kind::Quotient) return operands[0] / statement.number;
    if (kind == Kind::Remainder) return operands[0] % statement.number;
    if (kind == Kind::Load) return memory_.at(statement.buffer).at(operands[0]);
    if (kind == Kind::Store) return memory_.at(statement.buffer).at(operands[0]) = operands[1];
    if (kind == Kind::Result) return results_[statement.operands[0]][statement.number];
    if (kind == Kind::Scalar) {
      return math::evaluate(statement.scalar, nest_[statement.operands.back()].dtype,
                            statement.dtype, operands);
    }
    if (kind == Kind::Affine) {
      Bits sum = statement.number;
      for (std::size_t i = 0; i < operands.size(); ++i)
        sum += operands[i] * statement.coefficients[i];
      return sum;
    }
    if (!has_body(kind)) throw std::logic_error("no kernel has this statement");
    results_[id] = kind == Kind::Loop ? run_loop(nest_.body(id), operands) : run_each(id);
    return 0;
  }

  std::vector<Bits> run_loop(const Block& body, const std::vector<Bits>& operands) {
    std::vector<Bits> carries(operands.begin() + 2, operands.end());
    for (Bits step = operands[0]; step < operands[1]; ++step) {
      values_[body.variables[0]] = step;
      for (std::size_t i = 0; i < carries.size(); ++i) values_[body.variables[i + 1]] = carries[i];
      carries = run(body);
    }
    return carries;
  }

  std::vector<Bits> run_each(Id owner) {
    const Block& body = nest_.body(owner);
    std::vector<std::vector<Bits>> elements(body.yields.size());
    for (std::int64_t position = 0; position < nest_.reduced_length(owner); ++position) {
      std::int64_t rest = position;
      for (std::size_t i = body.variables.size(); i-- > 0;) {
        values_[body.variables[i]] = rest % nest_.extent(body.variables[i]);
        rest /= nest_.extent(body.variables[i]);
      }
      const std::vector<Bits> yields = run(body);
      for (std::size_t i = 0; i < yields.size(); ++i) elements[i].push_back(yields[i]);
    }
    std::vector<Bits> results(elements.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Combine combine = nest_[owner].combines[i];
      const DType dtype = nest_[body.yields[i]].dtype;
      results[i] = nest_[owner].joins_chunks ? tree_of_neighbours(combine, dtype, elements[i])
                                             : in_order(combine, dtype, elements[i]);
    }
    return results;
  }

  const Nest& nest_;
  Memory& memory_;
  std::vector<Bits> values_;
  std::map<Id, std::vector<Bits>> results_;
};

}  // namespace

void run_nest(const Nest& nest, Memory& memory) { Interpreter(nest, memory).run(nest.blocks[0]); }

}  // namespace frit::loops
