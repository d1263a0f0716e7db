// Linear systems, and the factorisations that solve them.

#include <limits>

#include "backends/cuda/routines.h"
#include "math/pivot_noise.h"

namespace frit::cuda {
namespace {

// The batched functions give each matrix one block, which is too little for a larger one.
constexpr std::int64_t kLargestBatchedSide = 256;

bool suits_batched_call(const DeviceView& a) {
  return batch_size(a) > 1 && rows_of(a) <= kLargestBatchedSide;
}

Data list_from(Address list, std::int64_t first) {
  return data(list, first * std::int64_t{sizeof(Data)});
}

// Each matrix's diagonal, as a row.
DeviceView diagonal(const DeviceView& view) {
  DeviceView row = corner(view, 1, rows_of(view));
  row.strides.back() += row_stride(view);
  return row;
}

// Column-major copies of the two sides. If all members have one matrix, as `vmap` makes an unmapped
// operand, there is one system, with all their columns side by side.
struct System {
  System(LibraryCall& call, DeviceView matrix, const DeviceView& right, Part part)
      : b(call.copy_in(right)), columns(columns_of(right)) {
    if (batch_stride(matrix) == 0 && b.type.size() <= std::numeric_limits<int>::max()) {
      columns *= batch_size(matrix);
      std::fill_n(matrix.type.shape.begin(), matrix.type.rank() - 2, 1);
    }
    a = call.copy_in(matrix, part);
  }

  DeviceView a;
  DeviceView b;
  std::int64_t columns;
};

// Replaces column-major matrices with their factors.
struct PivotedLu {
  PivotedLu(LibraryCall& call, const DeviceView& a)
      : pivots(call.integers(batch_size(a) * rows_of(a))), info(call.integers(batch_size(a))) {
    const std::int64_t side = rows_of(a);
    if (suits_batched_call(a)) {
      list = call.list_members(a);
      in_runs(batch_size(a), [&](std::int64_t first, int count) {
        call.cublas(&CublasApi::getrf_batched, side, list_from(list, first), side,
                    integer_at(pivots, first * side), integer_at(info, first), count);
      });
      return;
    }
    int length = 0;
    call.cusolver(&CusolverApi::getrf_space, side, side, data(a), side, &length);
    Data space = call.workspace(length);
    for (std::int64_t member = 0; member < batch_size(a); ++member) {
      call.cusolver(&CusolverApi::getrf, side, side, data(a, member), side, space,
                    integer_at(pivots, member * side), integer_at(info, member));
    }
  }

  Address pivots;
  Address info;
  /// Only for a batched call.
  Address list;
};

}  // namespace

void solve(LibraryCall& call, const DeviceView& a, const DeviceView& b, Results results) {
  const System system(call, a, b, Part::Whole);
  const PivotedLu lu(call, system.a);
  const std::int64_t side = rows_of(a);
  const std::int64_t systems = batch_size(system.a);
  call.launch(
      "find_cancelled_pivots", systems * side, data(lu.info), systems * side, data(system.a), side,
      a.type.dtype == DType::Float32 ? math::kPivotNoise<float> : math::kPivotNoise<double>);
  // The `info` of getrs only repeats its status.
  if (suits_batched_call(system.a)) {
    const Address list = call.list_members(system.b);
    in_runs(systems, [&](std::int64_t first, int count) {
      int info = 0;
      call.cublas(&CublasApi::getrs_batched, kAsStored, side, system.columns,
                  list_from(lu.list, first), side, integer_at(lu.pivots, first * side),
                  list_from(list, first), side, &info, count);
    });
  } else {
    Data info = data(call.integers(1));
    for (std::int64_t member = 0; member < systems; ++member) {
      call.cusolver(&CusolverApi::getrs, kAsStored, side, system.columns, data(system.a, member),
                    side, integer_at(lu.pivots, member * side), data(system.b, member), side, info);
    }
  }
  const Address status = results[1];
  call.clear_status(status, batch_size(a));
  call.fail_on_info(status, batch_size(a), lu.info, systems == 1 ? 0 : 1);
  call.copy_out(results[0], system.b, Part::Whole, status);
}

void solve_triangular(LibraryCall& call, const DeviceView& a, const DeviceView& b, Part triangle,
                      bool has_unit_diagonal, Results results) {
  const System system(call, a, b, triangle);
  const std::int64_t side = rows_of(a);
  const int fill = triangle == Part::Lower ? kLower : kUpper;
  const int diagonal_kind = has_unit_diagonal ? kUnitDiagonal : kOwnDiagonal;
  if (suits_batched_call(system.a)) {
    const Address matrices = call.list_members(system.a);
    const Address rights = call.list_members(system.b);
    in_runs(batch_size(system.a), [&](std::int64_t first, int count) {
      call.cublas(&CublasApi::trsm_batched, kFromLeft, fill, kAsStored, diagonal_kind, side,
                  system.columns, call.one(), list_from(matrices, first), side,
                  list_from(rights, first), side, count);
    });
  } else {
    for (std::int64_t member = 0; member < batch_size(system.a); ++member) {
      call.cublas(&CublasApi::trsm, kFromLeft, fill, kAsStored, diagonal_kind, side, system.columns,
                  call.one(), data(system.a, member), side, data(system.b, member), side);
    }
  }
  const Address status = results[1];
  call.clear_status(status, batch_size(a));
  if (!has_unit_diagonal) call.fail_on_flaw(status, diagonal(a), Part::Whole, Flaw::Zero);
  call.copy_out(results[0], system.b, Part::Whole, status);
}

void cholesky(LibraryCall& call, const DeviceView& a, Results results) {
  const std::int64_t side = rows_of(a);
  const std::int64_t members = batch_size(a);
  const DeviceView factor = call.copy_in(a, Part::Lower);
  const Address info = call.integers(members);
  if (suits_batched_call(a)) {
    const Address list = call.list_members(factor);
    in_runs(members, [&](std::int64_t first, int count) {
      call.cusolver(&CusolverApi::potrf_batched, kLower, side, list_from(list, first), side,
                    integer_at(info, first), count);
    });
  } else {
    int length = 0;
    call.cusolver(&CusolverApi::potrf_space, kLower, side, data(factor), side, &length);
    Data space = call.workspace(length);
    for (std::int64_t member = 0; member < members; ++member) {
      call.cusolver(&CusolverApi::potrf, kLower, side, data(factor, member), side, space, length,
                    integer_at(info, member));
    }
  }
  const Address status = results[1];
  call.clear_status(status, members);
  call.fail_on_info(status, members, info);
  // `info` need not report a NaN.
  call.fail_on_flaw(status, diagonal(factor), Part::Whole, Flaw::NotPositive);
  // The other triangle has been workspace.
  call.copy_out(results[0], factor, Part::Lower, status);
}

void determinant(LibraryCall& call, const DeviceView& a, Results results) {
  const DeviceView factors = call.copy_in(a);
  const PivotedLu lu(call, factors);
  call.launch("determinants", batch_size(a), data(results[0]), data(results[1]), data(results[2]),
              batch_size(a), data(factors), rows_of(a), data(lu.pivots), data(lu.info));
}

}  // namespace frit::cuda
