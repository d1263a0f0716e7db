#pragma once

#include <optional>

#include "graph/program.h"

namespace frit::compiler {

/// An axis of an array's row-major positions: position p has the coordinate (p / stride) % length.
/// It may be an axis of the shape, a factor of one, or several that are adjacent. So a reshape does
/// not change it.
struct FlatAxis {
  std::int64_t length = 1;
  std::int64_t stride = 1;

  /// The stride of the next axis further out.
  std::int64_t span() const { return length * stride; }
  bool overlaps(const FlatAxis& other) const {
    return stride < other.span() && other.stride < span();
  }
  auto operator<=>(const FlatAxis&) const = default;
};

FlatAxis flat_axis(const Shape& shape, std::size_t axis);

/// The shape of the elements that share one coordinate of `axis`. It has the same rank.
Shape member_shape(const Shape& shape, const FlatAxis& axis);

/// For each operand of an instruction, the stride of an axis along which the elements at one
/// coordinate of `axis` read only that same coordinate. It is 0 where they all may read any
/// element. There is no answer if the instruction mixes the coordinates. It is not a Loop or a
/// Result of one.
///
/// The positions of a call of a routine count its matrices.
std::optional<Dims> operand_strides(const graph::Program& program, graph::ValueId value,
                                    const FlatAxis& axis);

/// Which index of a Gather or a Scatter holds the coordinate itself along `axis` of the indices, as
/// the index that `vmap` adds does. The answer counts the indexed axes.
std::optional<std::size_t> own_index(const graph::Program& program, graph::ValueId access,
                                     const FlatAxis& axis);

/// The indices of a Gather or a Scatter.
std::span<const graph::ValueId> indices_of(const graph::Instruction& access);

}  // namespace frit::compiler
