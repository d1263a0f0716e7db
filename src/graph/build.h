#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

/// One function for each primitive; operation.h gives their meaning. They neither promote nor
/// broadcast, and they treat a mismatch as a bug: `src/ops` checks what users pass. An operation
/// that would change nothing returns its operand.
namespace frit::graph {

NodePtr stored(Type type, Storage storage);

/// A number that belongs to an algorithm. It becomes part of the generated code.
NodePtr constant_bits(DType dtype, Bits bits);

template <class T>
NodePtr constant(DType dtype, T value) {
  return constant_bits(dtype, encode(dtype, value));
}

/// A number from the user's code. Outside `jit` it is an argument, so a new one compiles nothing.
NodePtr literal(DType dtype, Bits bits);

NodePtr zeros(const Type& type);
NodePtr iota(std::int64_t length);

/// Any scalar operation but Convert and Bitcast.
NodePtr elementwise(ScalarOp op, Nodes operands);
NodePtr convert(NodePtr x, DType dtype);
NodePtr bitcast(NodePtr x, DType dtype);

NodePtr broadcast(NodePtr x, Shape shape);
NodePtr reshape(NodePtr x, Shape shape);
NodePtr transpose(NodePtr x, Dims permutation);
NodePtr slice(NodePtr x, const Dims& starts, const Dims& steps, Shape shape);
NodePtr concatenate(Nodes parts, int axis);
NodePtr update_slice(NodePtr x, NodePtr update, const Dims& starts, const Dims& steps);

NodePtr gather(NodePtr x, const Nodes& indices);
NodePtr scatter(Combine combine, NodePtr x, NodePtr updates, const Nodes& indices);
NodePtr reduce(Combine combine, NodePtr x, Dims axes);
NodePtr check(NodePtr x, NodePtr faults, Failure failure);

std::vector<NodePtr> library(Routine routine, Nodes operands, std::vector<Type> result_types,
                             RoutineOptions options = {});

/// A node for any operation with one result, verified.
NodePtr make_node(Operation operation, Type type, Nodes operands);

/// The Result nodes of a new operation with several results, verified.
std::vector<NodePtr> make_results(Operation operation, Nodes operands);

}  // namespace frit::graph
