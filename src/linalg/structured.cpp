#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/control_flow.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/linalg.h"
#include "frit/padding.h"
#include "frit/reductions.h"
#include "graph/routine_calls.h"
#include "linalg/matrices.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "transforms/recorded.h"

namespace frit::linalg {
namespace {

using ops::constant;
using ops::positions;
using ops::slice_axis;

// Each row's elements from `lower` before the diagonal to `upper` after it, with zeros outside the
// matrix. `lower` + 1 rows of zeros follow the last.
Array band_rows(const Array& bands, std::int64_t lower, std::int64_t upper) {
  const std::int64_t side = bands.shape()[1];
  std::vector<Array> diagonals;
  for (std::int64_t k = 0; k <= lower + upper; ++k)
    diagonals.push_back(slice_axis(pad(bands[lower + upper - k], {{lower, upper}}), 0, k, side));
  return pad(stack(diagonals, 1), {{0, lower + 1}, {0, 0}});
}

// The rows that can hold the next pivot: their elements from its column on, and their right sides.
using Window = std::pair<Array, Array>;

// Gives the next window, and a row of the triangular system. Selections stand for indices, so that
// a batch of systems runs in vector lanes.
std::pair<Window, Window> eliminate(const Window& window, const Window& entering) {
  const Array& rows = window.first;
  const std::int64_t count = rows.shape()[0];
  const Array is_pivot = positions(count, 1) == argmax(abs(rows[{Slice{}, 0}]));
  const auto pivot_of = [&](const Array& all) { return sum(where(is_pivot, all, 0), 0); };
  const auto others_of = [&](const Array& all) {
    return slice_axis(where(is_pivot, all[0], all), 0, 1, count - 1);
  };
  const Window pivot{pivot_of(rows), pivot_of(window.second)};
  const Array factors = slice_axis(others_of(rows), 1, 0, 1) / pivot.first[0];
  const Array moved =
      pad((others_of(rows) - (factors * pivot.first)) [{Slice{}, Slice{.start = 1}}],
          { {0, 0}, {0, 1} });
  return {{concatenate({moved, expand_dims(entering.first, 0)}),
           concatenate({others_of(window.second) - (factors * pivot.second),
                        expand_dims(entering.second, 0)})},
          pivot};
}

// Gives the solution, and whether a pivot was 0.
std::vector<Array> solve_one(std::int64_t lower, std::int64_t upper, const Array& bands,
                             const Array& b) {
  const Array rows = band_rows(bands, lower, upper);
  const Array right = pad(b, {{0, lower + 1}, {0, 0}});
  std::vector<Array> first;
  for (std::int64_t i = 0; i <= lower; ++i)
    first.push_back(pad(rows[{i, Slice{.start = lower - i}}], {{0, lower - i}}));
  const Slice later{.start = lower + 1};
  const Window system = scan(eliminate, Window{stack(first), slice_axis(right, 0, 0, lower + 1)},
                             Window{rows[later], right[later]})
                            .second;
  const auto substitute = [&](const Array& following, const Window& row) {
    const Array x =
        (row.second - sum(expand_dims(row.first[Slice{.start = 1}], 1) * following, 0)) /
        row.first[0];
    return std::pair(slice_axis(concatenate({expand_dims(x, 0), following}), 0, 0, lower + upper),
                     x);
  };
  const Array x =
      scan(substitute, zeros({lower + upper, b.shape()[1]}, b.dtype()), system, {.reverse = true})
          .second;
  return {x, any(system.first[{Slice{}, 0}] == 0)};
}

}  // namespace

Array solve_banded(std::int64_t lower, std::int64_t upper, const Array& bands, const Array& b,
                   bool check) {
  if (lower < 0 || upper < 0 || bands.ndim() != 2 || bands.shape()[0] != lower + upper + 1 ||
      b.ndim() < 1 || b.ndim() > 2 || b.shape()[0] != bands.shape()[1]) {
    fail(ErrorKind::Value, "solve_banded: with ", lower, " and ", upper,
         " diagonals beside the main one, shapes ", bands.shape(), " and ", b.shape(), " must be (",
         lower + upper + 1, ", n), and (n,) or (n, k). For a batch, use vmap");
  }
  const DType dtype = promote_types(as_float(bands).dtype(), as_float(b).dtype());
  if (b.size() == 0) return b.astype(dtype);
  const std::vector<Array> found = transforms::with_own_numbers_fixed([&] {
    return solve_one(lower, upper, bands.astype(dtype),
                     (b.ndim() == 1 ? expand_dims(b, 1) : b).astype(dtype));
  });
  const Array x =
      reshape(where(found[1], std::numeric_limits<double>::quiet_NaN(), found[0]), b.shape());
  return check ? checked_results("solve_banded", "Singular matrix",
                                 {x.node(), status_of(found[1])})[0]
               : x;
}

Array block_diag(const std::vector<Array>& blocks) {
  if (blocks.empty()) return zeros({1, 0});
  std::int64_t columns = 0;
  Shape batch;
  for (const Array& block : blocks) {
    columns += graph::columns(atleast_2d(block).node());
    batch =
        ops::broadcast_shapes("block_diag", batch, graph::batched_shape(atleast_2d(block).node()));
  }
  std::vector<Array> strips;
  for (std::int64_t before = 0; const Array& block : blocks) {
    const Array matrix = atleast_2d(block);
    const Shape core = drop_leading(matrix.shape(), matrix.ndim() - 2);
    PadWidths widths(batch.size() + 2);
    widths.back() = {before, columns - before - core[1]};
    strips.push_back(
        pad(broadcast_to(matrix, concatenated(batch, core)), widths, PadMode::Constant, false));
    before += core[1];
  }
  return concatenate(strips, -2);
}

Array toeplitz(const Array& column, const std::optional<Array>& row) {
  const Array down = atleast_1d(column);
  const Array across = row ? atleast_1d(*row) : conj(down);
  const Array distance = positions(down.shape().back(), 1) - positions(across.shape().back());
  return where(distance >= constant(0), take(down, distance, -1, TakeMode::Clip),
               take(across, -distance, -1, TakeMode::Clip));
}

}  // namespace frit::linalg
