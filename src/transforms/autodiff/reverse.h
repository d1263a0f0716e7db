#pragma once

#include <optional>

#include "transforms/autodiff/transpose.h"

namespace frit::transforms {

/// Reverse mode: forward mode on unknown tangents, transposed.
class Pullback {
 public:
  /// Records the program on `arguments`. The first `varied` of them are differentiated, and so are
  /// its first `differentiated` outputs.
  Pullback(const Program& program, NodeSpan arguments, std::size_t varied,
           std::size_t differentiated);

  const NodeList& outputs() const { return outputs_; }

  /// The cotangents of the varied arguments, given those of the differentiated outputs.
  NodeList operator()(NodeSpan cotangents) const;

 private:
  std::vector<Type> varied_types_;
  /// Which outputs have a tangent.
  Mask is_active_;
  std::optional<Transposition> transposition_;
  NodeList outputs_;
};

}  // namespace frit::transforms
