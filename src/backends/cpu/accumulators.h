#pragma once

#include <memory>

#include "backends/cpu/ir_writer.h"
#include "graph/operation.h"

namespace frit::cpu {

/// How the elements of one result of a Reduce arrive.
struct ReduceLayout {
  graph::Combine combine;
  DType dtype;
  /// The most elements that one run of the Reduce combines.
  std::int64_t length;
  /// How many consecutive elements arrive at once, in lanes.
  int step;
  /// If `step` is 1: how many independent reductions run side by side, in lanes.
  int width;
};

/// Writes the code that combines elements in the order of reduction_order.h.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual void begin_block() {}
  /// The first `count` lanes of `elements` start at the position `first`.
  virtual void add(const Value& elements, const Value& first, int count) = 0;
  virtual void end_block() {}
  virtual Value finish() = 0;
};

/// For a reduction whose order does not matter.
std::unique_ptr<Accumulator> any_order(FunctionWriter& function, const ReduceLayout& layout);

/// For elements that arrive block by block, at multiples of `step`.
std::unique_ptr<Accumulator> in_partials(FunctionWriter& function, const ReduceLayout& layout);

/// For the results of chunks, which arrive one by one.
std::unique_ptr<Accumulator> as_tree(FunctionWriter& function, const ReduceLayout& layout);

/// For elements that arrive in rows of any length. It collects them into blocks, and combines the
/// `wanted` that follow the first `skipped`.
std::unique_ptr<Accumulator> in_stream(FunctionWriter& function, const ReduceLayout& layout,
                                       const Value& skipped, const Value& wanted);

}  // namespace frit::cpu
