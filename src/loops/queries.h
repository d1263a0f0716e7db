#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "loops/index.h"

/// Questions about a nest.
namespace frit::loops {

/// Visits the statements, each before those of its body, at any depth.
void visit_statements(const Nest& nest, std::span<const Id> statements,
                      FunctionRef<void(Id)> visit);

/// The statements of one kind in a block, at any depth, or in the whole nest.
std::vector<Id> find_all(const Nest& nest, const Block& block, Kind kind);
inline std::vector<Id> find_all(const Nest& nest, Kind kind) {
  return find_all(nest, nest.blocks[0], kind);
}

/// The Maps of a kernel, outermost first. A "run" is one run of the body of the innermost.
inline std::vector<Id> maps_of(const Nest& nest) { return find_all(nest, Kind::Map); }
inline Id variable_of(const Nest& nest, Id map) { return nest.body(map).variables[0]; }
/// The body of its innermost Map, or else its outermost block.
BlockId innermost_block(const Nest& nest);
std::int64_t runs_of(const Nest& nest);

/// An Int64 value as a sum of terms.
Index index_of(const Nest& nest, Id value);
/// The position that a Load or a Store accesses.
inline Index position_of(const Nest& nest, Id access) {
  return index_of(nest, nest[access].operands[0]);
}
std::int64_t coefficient(const Index& position, Id variable);

/// The values of a Loop's counter, given those of its bounds.
Range counter_range(const Range& lower, const Range& upper);
/// The most times that one run of a statement can run its body. It is infinite where values decide.
double most_trips(const Nest& nest, Id owner);
/// How many times it does, unless that depends on values.
std::optional<std::int64_t> known_trips(const Nest& nest, Id owner);

}  // namespace frit::loops
