// A store that straddles two cache lines costs several times as much as one that does not. So after
// its first vector, a Map steps back to where its stores are aligned, and its last vector ends with
// its span. Some elements are computed twice.

#include <algorithm>

#include "backends/cpu/nest_writer.h"

namespace frit::cpu {

using loops::Id;
using loops::Kind;
using loops::Statement;

namespace {

// Otherwise the further vector costs more than alignment saves.
constexpr int kFewestVectors = 10;
constexpr int kMostCost = 100;

}  // namespace

bool NestWriter::can_run_twice(const loops::Block& body) const {
  const auto may_read = [&](Id id, loops::BufferId written) {
    if (nest_[id].kind != Kind::Load) return false;
    const BufferAddress& read = buffers_.at(nest_[id].buffer);
    return nest_[id].buffer == written ||
           (read.is_input && read.alias_tag == buffers_.at(written).alias_tag);
  };
  return !nest_.is_ordered && std::ranges::all_of(body.statements, [&](Id id) {
    const Statement& statement = nest_[id];
    if (statement.kind != Kind::Store) return is_value(statement.kind);
    return statement.combines[0] == graph::Combine::Replace && stride(statement.operands[0]) == 1 &&
           std::ranges::none_of(body.statements,
                                [&](Id x) { return may_read(x, statement.buffer); });
  });
}

std::optional<Value> NestWriter::store_skew(Id map, const Value& first) {
  const loops::Block& body = nest_.body(map);
  const Id variable = body.variables.back();
  const int width = nest_[map].lanes;
  if (nest_[map].kind != Kind::Map || nest_.extent(variable) / width < kFewestVectors)
    return std::nullopt;
  int cost = 0;
  for (const Id id : body.statements) cost += own_cost(nest_[id]);
  const auto store =
      std::ranges::find(body.statements, Kind::Store, [&](Id id) { return nest_[id].kind; });
  if (cost > kMostCost || store == body.statements.end() || !can_run_twice(body))
    return std::nullopt;

  const Id position = nest_[*store].operands[0];
  const Statement& sum = nest_[position];
  if (sum.kind != Kind::Affine) return std::nullopt;
  const int period =
      std::min(width, function_.module().machine().vector_bytes / item_size(nest_[*store].dtype));
  bool is_aligned = sum.number % period == 0;
  for (std::size_t i = 0; i < sum.operands.size(); ++i) {
    if (std::ranges::count(body.statements, sum.operands[i]) > 0) return std::nullopt;
    is_aligned &= sum.operands[i] == variable || sum.coefficients[i] % period == 0;
  }
  if (is_aligned) return std::nullopt;
  values_[variable] = first;
  return function_.binary("and", write_affine(position), number(period - 1));
}

void NestWriter::sweep_whole_vectors(Id owner, const Span& span, std::int64_t poll_interval,
                                     FunctionRef<void(const Value&)> body) {
  const int width = nest_[owner].lanes;
  const std::optional<Value> skew = store_skew(owner, span.begin);
  if (!skew) return count_polling(function_, span.begin, span.end, width, poll_interval, body);
  const Value last = function_.binary("sub", span.end, number(width));
  const auto within_span = [&](const Value& first) {
    const Value is_early = function_.binary("icmp slt", first, span.begin);
    body(function_.minimum(function_.select(is_early, span.begin, first), last));
  };
  function_.when(function_.binary("icmp slt", span.begin, span.end), [&] {
    count_polling(function_, function_.binary("sub", span.begin, *skew), span.end, width,
                  poll_interval, within_span);
  });
}

}  // namespace frit::cpu
