#pragma once

#include <optional>
#include <string>

#include "backends/cpu/ir_writer.h"
#include "loops/lane_strides.h"

namespace frit::cpu {

using loops::kUniform;
using loops::kVarying;

/// Of `width` lanes the first `count` are real. The others compute on zeros, and touch no memory.
struct Lanes {
  int width = 1;
  int count = 1;
};

/// The positions of the lanes in an array.
struct Access {
  /// Points to the array's first element.
  std::string elements;
  DType dtype;
  /// Every lane's position if `stride` is kVarying, else the first lane's.
  Value position;
  std::int64_t stride;
  Lanes lanes;
  /// Whether the array is too large to be kept in registers.
  bool is_in_memory = false;
  /// See alias_tags.h. Only accesses to single elements carry it.
  std::string_view alias_tag;
};

std::string lane_address(FunctionWriter& function, const Access& access, int lane);

/// A single element if the stride is kUniform.
Value load_lanes(FunctionWriter& function, const Access& access);
/// For varying positions that are neighbours, or else all one, except in a few vectors.
Value load_clamped_lanes(FunctionWriter& function, const Access& access);

/// Asks for the cache lines of consecutive lanes, `distance` elements further on. They may lie
/// outside the array.
void prefetch_lanes(FunctionWriter& function, const Access& access, std::int64_t distance);

/// Lanes that meet at one position are combined in order.
void store_lanes(FunctionWriter& function, const Access& access, const Value& value,
                 graph::Combine combine, const std::optional<Value>& condition);

/// first, first + stride, first + 2 * stride, ..., wrapping in the type of `first`.
Value lane_sequence(FunctionWriter& function, const Value& first, std::int64_t stride, int width);

/// The real lanes of `value`, then `fill`, in `width` lanes.
Value padded(FunctionWriter& function, const Value& value, int count, int width, Bits fill);

}  // namespace frit::cpu
