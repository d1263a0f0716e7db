#include "backends/cpu/nest_writer.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"
#include "loops/live_steps.h"

namespace frit::cpu {

using loops::Id;

namespace {

bool keeps_order(FunctionWriter& function, const ReduceLayout& layout) {
  return is_ordered(layout.combine, layout.dtype) && !function.module().fast_math();
}

}  // namespace

ReduceLayout NestWriter::reduce_layout(Id id, std::size_t result) const {
  const Id yield = nest_.body(id).yields[result];
  return {.combine = nest_[id].combines[result],
          .dtype = nest_[yield].dtype,
          .length = nest_[id].operands.empty() ? nest_.reduced_length(id) : nest_[id].number,
          .step = nest_[id].lanes,
          .width = stride(yield) == kUniform ? 1 : lanes_.width};
}

void NestWriter::set_variables(std::span<const Id> variables, Value position) {
  for (std::size_t i = variables.size(); i-- > 1;) {
    const Value extent = number(nest_.extent(variables[i]));
    values_[variables[i]] = function_.binary("urem", position, extent);
    position = function_.binary("udiv", position, extent);
  }
  values_[variables[0]] = position;
}

void NestWriter::write_reduce(Id id) {
  Span span{number(0), number(nest_.reduced_length(id))};
  if (!nest_[id].operands.empty()) {
    span.begin = values_[nest_[id].operands[0]];
    span.end =
        function_.minimum(function_.binary("add", span.begin, number(nest_[id].number)), span.end);
  }
  if (const Id end = end_of_live_steps(nest_, id);
      end != loops::kNoId && stride(end) == kUniform && nest_[id].operands.empty() &&
      nest_.reduced_length(id) > graph::kPartialCount) {
    // The accumulators need at least one element.
    const Value least = number(1);
    const Value is_short = function_.binary("icmp slt", values_[end], least);
    span.end = function_.minimum(function_.select(is_short, least, values_[end]), span.end);
  }
  const Id outer = std::exchange(reduced_, nest_.body(id).variables.back());
  const bool has_rows = nest_[id].lanes > 1 && nest_.body(id).variables.size() > 1;
  const Accumulators accumulators =
      has_rows ? reduce_in_rows(id, span) : reduce_in_blocks(id, span);
  reduced_ = outer;
  results_[id].clear();
  for (const auto& accumulator : accumulators) results_[id].push_back(accumulator->finish());
}

NestWriter::Accumulators NestWriter::reduce_in_blocks(Id id, const Span& span) {
  const loops::Block& body = nest_.body(id);
  Accumulators accumulators;
  bool needs_blocks = false;
  for (std::size_t i = 0; i < body.yields.size(); ++i) {
    const ReduceLayout layout = reduce_layout(id, i);
    const bool is_ordered = keeps_order(function_, layout);
    if (!is_ordered) {
      accumulators.push_back(any_order(function_, layout));
      continue;
    }
    const bool joins_chunks = nest_[id].joins_chunks;
    accumulators.push_back(joins_chunks ? as_tree(function_, layout)
                                        : in_partials(function_, layout));
    needs_blocks |= !joins_chunks && layout.length > graph::kBlockLength;
  }
  const auto add = [&](const Value& first, int count) {
    for (std::size_t i = 0; i < accumulators.size(); ++i) {
      const Value elements = value(body.yields[i]);
      const bool is_across = nest_[id].lanes == 1 && elements.width > 1;
      accumulators[i]->add(is_across ? real_registers(elements) : elements, first, count);
    }
  };
  const std::int64_t polls = nest_[id].poll_interval;
  const std::int64_t block_polls = needs_blocks && polls >= graph::kBlockLength ? 0 : polls;
  const auto write_one_block = [&](const Span& block) {
    for (const auto& accumulator : accumulators) accumulator->begin_block();
    if (nest_[id].lanes > 1) {
      sweep(id, block, block_polls, add);
    } else {
      count_polling(function_, block.begin, block.end, 1, block_polls, [&](const Value& position) {
        set_variables(body.variables, position);
        write_block(body);
        add(position, 1);
      });
    }
    for (const auto& accumulator : accumulators) accumulator->end_block();
  };
  if (!needs_blocks) {
    write_one_block(span);
    return accumulators;
  }
  count_polling(function_, span.begin, span.end, graph::kBlockLength, polls,
                [&](const Value& start) {
                  const Value limit = function_.binary("add", start, number(graph::kBlockLength));
                  write_one_block({start, function_.minimum(limit, span.end)});
                });
  return accumulators;
}

// Lanes run along rows, whose ends have nothing to do with blocks. A chunk starts with the vector
// that holds its first element, though that vector belongs to the chunk in which it starts.
NestWriter::Accumulators NestWriter::reduce_in_rows(Id id, const Span& span) {
  const loops::Block& body = nest_.body(id);
  const Value row_length = number(nest_.extent(body.variables.back()));
  const Value width = number(nest_[id].lanes);
  const Value skipped =
      function_.binary("urem", function_.binary("urem", span.begin, row_length), width);
  const Value start = function_.binary("sub", span.begin, skipped);
  Accumulators accumulators;
  for (std::size_t i = 0; i < body.yields.size(); ++i) {
    const ReduceLayout layout = reduce_layout(id, i);
    accumulators.push_back(
        keeps_order(function_, layout)
            ? in_stream(function_, layout, skipped, function_.binary("sub", span.end, span.begin))
            : any_order(function_, layout));
  }
  const std::int64_t polls = nest_[id].poll_interval;
  const std::int64_t columns = nest_.extent(body.variables.back());
  const auto write_row = [&](const Value& row) {
    set_variables(std::span(body.variables).first(body.variables.size() - 1), row);
    const Value row_start = function_.binary("mul", row, row_length);
    const Value begin = function_.binary("sub", start, function_.minimum(row_start, start));
    sweep(id, {begin, function_.binary("sub", span.end, row_start)}, polls < columns ? polls : 0,
          [&](const Value& column, int count) {
            const Value first = function_.binary("add", row_start, column);
            for (std::size_t i = 0; i < accumulators.size(); ++i) {
              const auto add = [&] { accumulators[i]->add(value(body.yields[i]), first, count); };
              if (nest_[id].operands.empty() || keeps_order(function_, reduce_layout(id, i))) {
                add();
              } else {
                function_.when(function_.binary("icmp sge", first, span.begin), add);
              }
            }
          });
  };
  const Value last_row =
      function_.binary("udiv", function_.binary("sub", span.end, number(1)), row_length);
  count_polling(function_, function_.binary("udiv", span.begin, row_length),
                function_.binary("add", last_row, number(1)), 1, divide_rounding_up(polls, columns),
                write_row);
  return accumulators;
}

}  // namespace frit::cpu
