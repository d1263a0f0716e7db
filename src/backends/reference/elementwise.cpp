#include <algorithm>
#include <array>

#include "backends/reference/cursor.h"
#include "backends/reference/kernels.h"
#include "backends/reference/pieces.h"
#include "math/element_loop.h"

namespace frit::reference {

void elementwise(graph::ScalarOp op, Views operands, const View& result) {
  constexpr std::size_t kMaxArity = 4;
  const math::ElementLoop loop =
      math::element_loop(op, operands.back()->type.dtype, result.type.dtype);
  const auto run = [&](std::int64_t begin, std::int64_t end) {
    SmallVector<Cursor, kMaxArity> cursors;
    for (const View* operand : operands) {
      cursors.push_back({*operand, result.type.shape});
      cursors.back().skip(begin);
    }
    std::array<Chunk, kMaxArity> chunks;
    std::array<const void*, kMaxArity> elements{};
    for (std::int64_t done = begin; done < end; done += kChunkLength) {
      const std::int64_t count = std::min(kChunkLength, end - done);
      for (std::size_t i = 0; i < cursors.size(); ++i)
        elements[i] = cursors[i].next(count, chunks[i].data());
      loop(result.writable_data() + (done * result.item_bytes()), elements.data(), count);
    }
  };
  in_pieces(result.type.size(), 1 + (graph::info(op).cost / 4), run);
}

}  // namespace frit::reference
