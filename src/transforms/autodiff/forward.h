#pragma once

#include <cstdint>

#include "graph/program.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

/// Values, and a tangent for each.
struct Duals {
  NodeList values;
  NodeList tangents;
};

/// What becomes of the tangents. A custom rule can be transposed without being computable.
enum class Purpose : std::uint8_t { Compute, Transpose };

/// Forward mode: records the program on `arguments`, with the tangents of its outputs.
Duals push_forward(const graph::Program& program, const Duals& arguments, Purpose purpose);

}  // namespace frit::transforms
