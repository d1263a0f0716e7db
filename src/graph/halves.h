#pragma once

#include <cstdint>
#include <vector>

#include "graph/node.h"

/// float16 and bfloat16 are only moved and converted. The builders write all other work on them as
/// work in float32 between two conversions, so derivative rules meet nothing new.
namespace frit::graph {

/// Whether an operation on these operands computes with floats of 16 bits.
bool computes_with_halves(const Operation& operation, const Nodes& operands);

/// What `make_node` and `make_results` then do.
NodePtr make_widened_node(const Operation& operation, const Type& type, const Nodes& operands);
std::vector<NodePtr> make_widened_results(const Operation& operation, const Nodes& operands);

/// While it lives, the steps that this thread records in the current trace hand each other their
/// float32 results unrounded. So a composed operation, such as a mean, rounds once.
class ExcessPrecision {
 public:
  ExcessPrecision();
  ~ExcessPrecision();
  ExcessPrecision(const ExcessPrecision&) = delete;
  ExcessPrecision& operator=(const ExcessPrecision&) = delete;

  static bool is_open();
  static bool covers(const Node& node);

 private:
  const ExcessPrecision* enclosing_;
  const void* trace_;
  std::uint64_t start_;
};

}  // namespace frit::graph
