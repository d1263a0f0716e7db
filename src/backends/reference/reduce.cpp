#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/reference/combiner.h"
#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "backends/reference/pieces.h"
#include "backends/reference/views.h"
#include "base/shape_math.h"
#include "graph/reduction_order.h"

namespace frit::reference {
namespace {

using graph::kBlockLength;
using graph::kPartialCount;

// Results computed side by side: their partials still fit in the L1 cache.
constexpr std::int64_t kMaxLanes = 64;
// Enough levels for the tree over the blocks of any array.
constexpr std::int64_t kMaxTreeDepth = 64;

// Reduces rows of `lanes` adjacent elements to one row, in the order of reduction_order.h.
class RowReducer {
 public:
  RowReducer(graph::Combine combine, DType dtype)
      : combine_(combine, dtype),
        identity_(graph::identity(combine, dtype)),
        identities_(dense_view(reinterpret_cast<const std::byte*>(&identity_), {.dtype = dtype})),
        item_bytes_(item_size(dtype)) {}

  void reduce(Cursor& rows, std::int64_t length, std::int64_t lanes, std::byte* result) {
    lanes_ = lanes;
    row_bytes_ = lanes * item_bytes_;
    // The tree keeps one finished subtree for each set bit in the number of blocks so far.
    std::byte* top = subtrees_.data();
    const std::int64_t blocks = std::max<std::int64_t>(divide_rounding_up(length, kBlockLength), 1);
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t count = std::min(kBlockLength, length - (block * kBlockLength));
      const bool repeats_last_block = block > 0 && count == kBlockLength && rows.is_uniform();
      pacer_.count(count * lanes);
      if (!repeats_last_block) reduce_block(rows, count);
      std::memcpy(top, partials_.data(), row_bytes_);
      for (std::int64_t bits = block; bits % 2 == 1; bits /= 2) top = join_with_previous(top);
      top += row_bytes_;
    }
    top -= row_bytes_;
    while (top != subtrees_.data()) top = join_with_previous(top);
    std::memcpy(result, top, row_bytes_);
  }

 private:
  // Leaves the result in the first partial. A partial that takes no element stays the identity and
  // changes nothing in the fold, so it is left out.
  void reduce_block(Cursor& rows, std::int64_t length) {
    std::int64_t used = std::clamp<std::int64_t>(length, 1, kPartialCount);
    identities_.read(used * lanes_, partials_.data());
    for (std::int64_t done = 0; done < length; done += kPartialCount) {
      const std::int64_t count = std::min(kPartialCount, length - done) * lanes_;
      combine_(partials_.data(), rows.next(count, elements_.data()), count);
    }
    for (std::int64_t half = kPartialCount / 2; half > 0; half /= 2) {
      if (used <= half) continue;
      combine_(partials_.data(), partials_.data() + (half * row_bytes_), (used - half) * lanes_);
      used = half;
    }
  }

  std::byte* join_with_previous(std::byte* subtree) const {
    combine_(subtree - row_bytes_, subtree, lanes_);
    return subtree - row_bytes_;
  }

  Combiner combine_;
  Bits identity_;
  Cursor identities_;
  Pacer pacer_;
  int item_bytes_;
  std::int64_t lanes_ = 0;
  std::int64_t row_bytes_ = 0;
  Scratch<kPartialCount * kMaxLanes> elements_;
  Scratch<kPartialCount * kMaxLanes> partials_;
  Scratch<kMaxTreeDepth * kMaxLanes> subtrees_;
};

// Neighbouring results go side by side if each is short, or if that is how their elements lie.
std::int64_t lanes_for(const View& reduced, const Axis& neighbours) {
  const Axis innermost = coalesce(reduced.type.shape, reduced.strides)[0];
  const bool side_by_side =
      innermost.length < kPartialCount || std::abs(neighbours.stride) < std::abs(innermost.stride);
  return side_by_side ? kMaxLanes : 1;
}

}  // namespace

void reduce(graph::Combine combine, const View& x, const Dims& axes, const View& result) {
  const DType dtype = x.type.dtype;
  const std::int64_t size = result.type.size();
  std::byte* target = result.writable_data();
  if (size == 1) {
    Cursor elements(x);
    RowReducer(combine, dtype).reduce(elements, x.type.size(), 1, target);
    return;
  }

  // Without its memory, a view reads as the positions of its elements.
  View starts = with_axes(x, other_axes(x.type.rank(), axes));
  starts.base = nullptr;
  starts.type.dtype = DType::Int64;
  const Axis neighbours = coalesce(starts.type.shape, starts.strides)[0];

  View rows = with_axes(x, axes);
  const std::int64_t length = rows.type.size();
  const std::int64_t max_lanes = lanes_for(rows, neighbours);
  rows.type.shape.push_back(max_lanes);
  rows.strides.push_back(neighbours.stride);
  in_pieces(size, length, [&](std::int64_t begin, std::int64_t end) {
    Cursor start_cursor(starts);
    start_cursor.skip(begin);
    View own = rows;
    std::array<std::int64_t, kMaxLanes> positions{};
    RowReducer reducer(combine, dtype);
    for (std::int64_t done = begin; done < end;) {
      const std::int64_t lanes =
          std::min({max_lanes, end - done, neighbours.length - (done % neighbours.length)});
      start_cursor.read(lanes, reinterpret_cast<std::byte*>(positions.data()));
      own.offset = positions[0];
      own.type.shape.back() = lanes;
      Cursor elements(own);
      reducer.reduce(elements, length, lanes, target + (done * x.item_bytes()));
      done += lanes;
    }
  });
}

}  // namespace frit::reference
