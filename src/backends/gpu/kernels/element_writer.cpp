#include "backends/gpu/kernels/element_writer.h"

#include <algorithm>
#include <cmath>

#include "backends/gpu/kernels/reduce_writer.h"

namespace frit::gpu {
namespace {

using loops::Statement;

// A loop's counter and branch cost about three instructions, so short bodies are unrolled to this.
constexpr double kUnrolledCost = 128;
constexpr int kMaxUnrolling = 32;

double magnitude(const loops::Range& range) {
  return std::max(std::abs(static_cast<double>(range.low)),
                  std::abs(static_cast<double>(range.high)));
}

DType dtype_for(double bound) {
  return index_dtype(static_cast<std::int64_t>(std::min(bound, 0x1p62)));
}

}  // namespace

ElementWriter::ElementWriter(KernelWriter& kernel, const Nest& nest, Team team, Store store)
    : kernel_(kernel),
      code_(kernel.code()),
      nest_(nest),
      team_(std::move(team)),
      store_(store),
      values_(nest.statements.size()) {}

Value ElementWriter::position(const loops::Index& sum) {
  double bound = std::abs(static_cast<double>(sum.constant));
  for (const auto& [term, factor] : sum.terms)
    bound += std::abs(static_cast<double>(factor)) * std::max(magnitude(nest_[term].range), 1.0);
  const DType dtype = dtype_for(bound);
  const auto number = [&](std::int64_t n) {
    return kernel_.arithmetic().constant(dtype, encode(dtype, n));
  };
  std::vector<std::string> terms;
  for (const auto& [term, factor] : sum.terms) {
    terms.push_back(
        concat(factor == 1 ? "" : concat(number(factor), " * "), cast(index(term), dtype)));
  }
  if (sum.constant != 0 || terms.empty()) terms.push_back(number(sum.constant).text);
  return code_.define(dtype, join(terms, " + "));
}

void ElementWriter::set_variables(std::span<const Id> variables, Value position) {
  const DType dtype = position.dtype;
  const DType word = integer_dtype(item_size(dtype), /*with_sign=*/false);
  for (std::size_t i = variables.size(); i-- > 1;) {
    const Value extent = kernel_.arithmetic().constant(word, nest_.extent(variables[i]));
    set(variables[i], code_.define(dtype, cast(position, word), " % ", extent));
    position = code_.define(dtype, cast(position, word), " / ", extent);
  }
  if (!variables.empty()) set(variables[0], position);
}

void ElementWriter::write_block(const loops::Block& block) {
  for (const Id id : block.statements) {
    if (values_[id].text.empty()) write_statement(id);
  }
}

void ElementWriter::write_block_apart(const loops::Block& block) {
  const bool was_whole_team = std::exchange(is_whole_team_, false);
  write_block(block);
  is_whole_team_ = was_whole_team;
}

void ElementWriter::write_statement(Id id) {
  const Statement& statement = nest_[id];
  switch (statement.kind) {
    case Kind::Constant:
      return set(id, kernel_.arithmetic().constant(statement.dtype, statement.bits));
    case Kind::Variable:
    case Kind::Map: return;
    case Kind::Affine: return set(id, position(index_of(nest_, id)));
    case Kind::Quotient:
    case Kind::Remainder: return set(id, write_division(id));
    case Kind::Scalar: return set(id, write_scalar(id));
    case Kind::Load:
      return set(id, kernel_.load(kernel_.place(statement.buffer, false), statement.dtype,
                                  index(statement.operands[0]).text));
    case Kind::Store:
    case Kind::Launch:
    case Kind::Kernel:
    case Kind::Call:
    case Kind::Swap:
    case Kind::Alloc: return store_(*this, id);
    case Kind::Reduce:
      wait_for_team(id);
      results_[id] = write_reduce(*this, id);
      return;
    case Kind::Loop:
      results_[id] = write_loop(id, unrolling(id), [&] { write_block(nest_.body(id)); });
      return;
    case Kind::If: results_[id] = write_if(id, [&] { write_block(nest_.body(id)); }); return;
    case Kind::Result: return set(id, results_.at(statement.operands[0])[statement.number]);
  }
}

// Two Reduces deal their elements out differently, so one member may load what another has stored.
void ElementWriter::wait_for_team(Id reduce) {
  if (team_.size == 1 || !is_whole_team_) return;
  std::map<BufferId, bool> uses;
  visit_statements(nest_, nest_.body(reduce).statements, [&](Id id) {
    const bool is_store = nest_[id].kind == Kind::Store;
    if (is_store || nest_[id].kind == Kind::Load)
      uses[kernel_.device_plan().owner(nest_[id].buffer)] |= is_store;
  });
  const auto conflicts = [&](const auto& use) {
    const auto earlier = unsettled_.find(use.first);
    return earlier != unsettled_.end() && (earlier->second || use.second);
  };
  if (std::ranges::any_of(uses, conflicts)) {
    kernel_.barrier();
    unsettled_.clear();
  }
  for (const auto& [buffer, is_written] : uses) unsettled_[buffer] |= is_written;
}

Value ElementWriter::write_division(Id id) {
  const Statement& statement = nest_[id];
  const Id dividend = statement.operands[0];
  const DType dtype =
      dtype_for(std::max(magnitude(nest_[dividend].range), static_cast<double>(statement.number)));
  const DType word = integer_dtype(item_size(dtype), /*with_sign=*/false);
  return code_.define(dtype, cast(index(dividend), word),
                      statement.kind == Kind::Quotient ? " / " : " % ",
                      kernel_.arithmetic().constant(word, statement.number));
}

Value ElementWriter::write_scalar(Id id) {
  const Statement& statement = nest_[id];
  std::vector<Value> operands;
  for (const Id operand : statement.operands) operands.push_back(value(operand));
  return kernel_.arithmetic().apply(statement.scalar, statement.dtype, operands);
}

int ElementWriter::unrolling(Id loop) const {
  const double copies =
      std::min<double>(kUnrolledCost / (cost_of(nest_, nest_.body(loop)) + 1), kMaxUnrolling);
  const auto can_pause = [&](Id inner) { return nest_[inner].poll_interval > 0; };
  if (nest_[loop].number == 1 || copies < 2 ||
      std::ranges::any_of(find_all(nest_, nest_.body(loop), Kind::Loop), can_pause)) {
    return 1;
  }
  return static_cast<int>(power_of_two_above(static_cast<int>(copies) + 1) / 2);
}

std::vector<Value> ElementWriter::write_if(Id id, Code::Body write_body) {
  const loops::Ids& operands = nest_[id].operands;
  std::vector<Value> results;
  for (const Id otherwise : std::span(operands).subspan(1))
    results.push_back(code_.variable("result", value(otherwise)));
  // A barrier in a branch needs the same care as one in a loop.
  kernel_.loop(concat("if (", value(operands[0]), ')'), [&] {
    write_body();
    for (std::size_t i = 0; i < results.size(); ++i)
      code_.assign(results[i], value(nest_.body(id).yields[i]));
  });
  return results;
}

std::vector<Value> ElementWriter::write_loop(Id id, int copies, Code::Body write_body) {
  const loops::Ids& operands = nest_[id].operands;
  const loops::Block& body = nest_.body(id);
  std::vector<Value> carries;
  for (const Id initial : std::span(operands).subspan(graph::kFirstCarryOperand))
    carries.push_back(code_.variable("carry", value(initial)));
  const DType dtype =
      dtype_for(std::max(magnitude(nest_[operands[0]].range), magnitude(nest_[operands[1]].range)));
  const Value counter = code_.variable("step", cast(index(operands[0]), dtype));
  const Value end = cast(index(operands[1]), dtype);
  const bool stops_early = nest_[id].number == 1;
  const auto write_step = [&] {
    set(body.variables[0], counter);
    // Copies, since a carry's next value may be another's old one.
    for (std::size_t i = 0; i < carries.size(); ++i)
      set(body.variables[i + 1], code_.define(carries[i].dtype, carries[i]));
    write_body();
  };
  const auto advance = [&] {
    for (std::size_t i = 0; i < carries.size(); ++i)
      code_.assign(carries[i], value(body.yields[i]));
  };
  if (nest_[id].poll_interval > 0) {
    kernel_.strips()->loop({.counter = counter,
                            .end = end,
                            .carries = carries,
                            .stops_early = stops_early,
                            .interval = nest_[id].poll_interval,
                            .unrolling = copies},
                           write_step, advance);
    return carries;
  }
  const std::string goes_on = both(concat(counter, " < ", end), stops_early ? carries[0].text : "");
  kernel_.unroll(copies);
  kernel_.loop(concat("for (; ", goes_on, "; ++", counter, ')'), [&] {
    write_step();
    advance();
  });
  return carries;
}

}  // namespace frit::gpu
