#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/build.h"
#include "graph/trace.h"
#include "random_programs/dice.h"
#include "random_programs/example.h"

namespace frit::random_programs {

/// Grows a graph at random. Each step applies one primitive to values from the pool, and makes up
/// whatever other operands that needs.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);
  Example finish();

 private:
  using NodePtr = graph::NodePtr;
  using NodeList = std::vector<NodePtr>;

  struct Window {
    Dims starts;
    Dims steps;
    Shape shape;
  };

  // generator.cpp
  void grow(std::int64_t steps);
  NodePtr step(const NodePtr& x);
  NodePtr pick();
  NodePtr input(const Type& type);
  NodePtr input(const Type& type, Bytes elements);
  NodePtr scalar(DType dtype);
  /// Some value of exactly this type, from the pool where one can be made to fit.
  NodePtr operand(const Type& type);
  NodePtr operand_or_scalar(const Type& type);
  graph::ScalarOp scalar_op(DType dtype);
  graph::Combine combine(DType dtype);
  NodePtr elementwise(const NodePtr& x);
  NodePtr chain(const NodePtr& x);
  NodePtr reduce(const NodePtr& x);
  NodePtr outer_reduction(const NodePtr& x);
  NodePtr check(const NodePtr& x);
  NodePtr matrix_product(const NodePtr& x);
  NodePtr contraction(const NodePtr& x);
  NodePtr small_routine(const NodePtr& x);

  // generator_indexing.cpp
  NodePtr view(const NodePtr& x);
  NodePtr broadcast(const NodePtr& x);
  Window window(const Shape& shape);
  NodePtr stencil(const NodePtr& x);
  NodePtr concatenate(const NodePtr& x);
  NodePtr update_slice(const NodePtr& x);
  NodePtr index(const Shape& shape, std::int64_t length);
  graph::Nodes indices(const Shape& indexed);
  NodePtr gather(const NodePtr& x);
  NodePtr scatter(const NodePtr& x);

  // generator_loops.cpp
  NodePtr loop(const NodePtr& x, std::int64_t least_trips = -2);
  NodePtr branch(const NodePtr& x);
  NodePtr call(const NodePtr& x);
  NodePtr write_row(const NodePtr& rows, const NodePtr& counter, const NodePtr& state);
  NodePtr bound(std::int64_t value);
  NodeList loop_body(const NodePtr& counter, std::span<const NodePtr> carries, bool stops_early);
  NodePtr next_carry(const NodePtr& carry);
  NodePtr condition(const NodePtr& counter, std::span<const NodePtr> old, std::span<NodePtr> next);

  // generator_batches.cpp
  NodePtr batched_loop(const NodePtr& x);
  NodePtr time_steps(const NodePtr& x);

  Dice dice_;
  graph::Trace trace_;
  std::vector<Input> inputs_;
  /// The values in scope, oldest first.
  NodeList pool_;
  /// The counters of the open loops.
  NodeList counters_;
  std::int64_t max_elements_;
  /// How often the current scope runs, at most.
  std::int64_t repeats_ = 1;
  /// Whether the current scope keeps every element apart from the others.
  bool lanewise_ = false;
};

inline graph::NodePtr integer(std::int64_t value) { return graph::constant(DType::Int64, value); }

}  // namespace frit::random_programs
