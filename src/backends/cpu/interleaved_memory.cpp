#include "backends/cpu/interleaved_memory.h"

#include <algorithm>
#include <bit>

#include "loops/interleaved_groups.h"

namespace frit::cpu {
namespace {

bool fills_segment(DType dtype, int fields) {
  return fields * item_size(dtype) == loops::kSegmentBytes;
}

// `parts` is a power of two of vectors.
Value concatenated(FunctionWriter& function, std::vector<Value> parts) {
  while (parts.size() > 1) {
    for (std::size_t i = 0; i < parts.size() / 2; ++i) {
      parts[i] = function.shuffle(parts[2 * i], parts[(2 * i) + 1], 2 * parts[2 * i].width,
                                  [](int lane) { return lane; });
    }
    parts.resize(parts.size() / 2);
  }
  return parts[0];
}

// Transposes the square that each segment of the vectors makes, by rounds of interleaving.
std::vector<Value> transposed(FunctionWriter& function, std::vector<Value> vectors) {
  const int side = static_cast<int>(vectors.size());
  const int width = vectors[0].width;
  for (int done = 1; done < side; done *= 2) {
    std::vector<Value> next;
    next.reserve(side);
    for (int i = 0; i < side; ++i) {
      const auto pick = [&](int lane) {
        const int within = lane % side;
        return (lane - within) + (i % 2 * side / 2) + (within / 2) + (within % 2 * width);
      };
      next.push_back(function.shuffle(vectors[i / 2], vectors[(i + side) / 2], width, pick));
    }
    vectors = std::move(next);
  }
  return vectors;
}

Value first_lanes(FunctionWriter& function, const Value& vector, int width) {
  if (vector.width == width) return vector;
  return function.shuffle(vector, vector, width, [](int lane) { return lane; });
}

}  // namespace

std::vector<Value> load_interleaved(FunctionWriter& function, const Access& first, int fields) {
  const auto [width, count] = first.lanes;
  std::vector<Value> vectors;
  vectors.reserve(fields);
  if (!fills_segment(first.dtype, fields)) {
    const Value rows = function.load(lane_address(function, first, 0), first.dtype, count * fields);
    const Value zeros = function.constant(first.dtype, 0, rows.width);
    for (int field = 0; field < fields; ++field) {
      vectors.push_back(function.shuffle(rows, zeros, width, [&, count = count](int lane) {
        return lane < count ? (lane * fields) + field : rows.width;
      }));
    }
    return vectors;
  }
  for (int row = 0; row < fields; ++row) {
    std::vector<Value> segments;
    for (int lane = row; lane < std::max(width, fields); lane += fields) {
      segments.push_back(
          lane < count ? function.load(lane_address(function, first, lane), first.dtype, fields)
                       : function.constant(first.dtype, 0, fields));
    }
    vectors.push_back(concatenated(function, std::move(segments)));
  }
  vectors = transposed(function, std::move(vectors));
  for (Value& vector : vectors) vector = first_lanes(function, vector, width);
  return vectors;
}

void store_interleaved(FunctionWriter& function, const Access& first, std::vector<Value> fields) {
  const int count = first.lanes.count;
  const int side = static_cast<int>(fields.size());
  const int width = std::max(first.lanes.width, static_cast<int>(std::bit_ceil(fields.size())));
  for (Value& field : fields) field = padded(function, field, first.lanes.width, width, 0);
  if (!fills_segment(first.dtype, side)) {
    fields.resize(std::bit_ceil(fields.size()), function.constant(first.dtype, 0, width));
    const Value all = concatenated(function, std::move(fields));
    const Value rows = function.shuffle(all, all, count * side,
                                        [&](int at) { return (at % side * width) + (at / side); });
    function.store(lane_address(function, first, 0), rows);
    return;
  }
  const std::vector<Value> rows = transposed(function, std::move(fields));
  for (int lane = 0; lane < count; ++lane) {
    const Value& row = rows[lane % side];
    const Value segment =
        function.shuffle(row, row, side, [&](int field) { return lane - (lane % side) + field; });
    function.store(lane_address(function, first, lane), segment);
  }
}

}  // namespace frit::cpu
