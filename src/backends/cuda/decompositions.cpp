// The decompositions with orthogonal factors.

#include <algorithm>
#include <bit>

#include "backends/cuda/routines.h"

namespace frit::cuda {
namespace {

using graph::Factors;

// The limit of cuSOLVER's batched Jacobi methods.
constexpr std::int64_t kLargestJacobiSide = 32;

// Up to this side, a call of cuSOLVER for one matrix leaves most of the device idle.
constexpr std::int64_t kLargestBatchedSide = 128;

bool is_batch_within(const DeviceView& a, std::int64_t side) {
  return batch_size(a) > 1 && std::max(rows_of(a), columns_of(a)) <= side;
}

// The threads that share a matrix in factor_kernels.h.
int team_for(std::int64_t tasks) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(tasks)));
}

// Leaves R in the upper triangle of the row-major `a`, and writes `inner` columns of Q to `q` if
// that has memory.
void reflect_in_place(LibraryCall& call, const DeviceView& a, Address q, std::int64_t inner,
                      bool matches_signs) {
  const int team = team_for(std::max(columns_of(a), inner));
  call.launch("householder", batch_size(a) * team, data(a), data(q),
              data(call.row_major(a, 1, columns_of(a))), batch_size(a),
              static_cast<int>(rows_of(a)), static_cast<int>(columns_of(a)),
              static_cast<int>(inner), team, matches_signs);
}

int mode_of(Factors factors) { return factors == Factors::None ? kWithoutVectors : kWithVectors; }

// An iterative method may never end unless its input is finite, so the other members become 0.
void fail_unless_finite(LibraryCall& call, const DeviceView& a, Part part, Address status) {
  call.clear_status(status, batch_size(a));
  call.fail_on_flaw(status, a, part, Flaw::NotFinite);
}

// Of matrices with at least as many rows as columns. `u` may have more columns than were asked for.
struct TallSvd {
  DeviceView values;
  DeviceView u;
  DeviceView vh;
};

TallSvd svd_by_jacobi(LibraryCall& call, const DeviceView& a, Factors factors, Address info) {
  const std::int64_t rows = rows_of(a);
  const std::int64_t columns = columns_of(a);
  // It needs room for whole bases, whatever it is asked for.
  const DeviceView values = call.column_major(a, columns, 1);
  const DeviceView u = call.column_major(a, rows, rows);
  const DeviceView v = call.column_major(a, columns, columns);
  const auto settings =
      call.settings(&CusolverApi::create_gesvdj_settings, &CusolverApi::destroy_gesvdj_settings);
  in_runs(batch_size(a), [&](std::int64_t first, int count) {
    int length = 0;
    call.cusolver(&CusolverApi::gesvdj_space, mode_of(factors), rows, columns, data(a, first), rows,
                  data(values, first), data(u, first), rows, data(v, first), columns, &length,
                  settings.get(), count);
    call.cusolver(&CusolverApi::gesvdj, mode_of(factors), rows, columns, data(a, first), rows,
                  data(values, first), data(u, first), rows, data(v, first), columns,
                  call.workspace(length), length, integer_at(info, first), settings.get(), count);
  });
  return {values, u, transposed(v)};
}

// The rotations leave U times the singular values. Its QR factors give U, also where those are 0.
TallSvd svd_by_rotations(LibraryCall& call, const DeviceView& source, Address status,
                         Factors factors, Address info) {
  const std::int64_t rows = rows_of(source);
  const std::int64_t columns = columns_of(source);
  const DeviceView a = call.row_major(source, rows, columns);
  call.copy(a, source, Part::Whole, status);
  const bool has_vectors = factors != Factors::None;
  const auto wanted = [&](std::int64_t height, std::int64_t width) {
    return has_vectors ? call.row_major(a, height, width) : DeviceView();
  };
  const std::int64_t inner = factors == Factors::Full ? rows : columns;
  TallSvd svd = {call.row_major(a, columns, 1), wanted(rows, inner), wanted(columns, columns)};
  const DeviceView sorted = wanted(rows, columns);
  const int team = team_for((columns + 1) / 2);
  call.launch("one_sided_jacobi", batch_size(a) * team, data(a),
              data(wanted(columns, columns).address), data(call.row_major(a, columns, 1)),
              data(svd.values), data(sorted.address), data(svd.vh.address), data(info),
              batch_size(a), static_cast<int>(rows), static_cast<int>(columns), team);
  if (has_vectors) reflect_in_place(call, sorted, svd.u.address, inner, /*matches_signs=*/true);
  return svd;
}

TallSvd svd_by_reflections(LibraryCall& call, const DeviceView& a, Factors factors, Address info) {
  const std::int64_t rows = rows_of(a);
  const std::int64_t columns = columns_of(a);
  const std::int64_t kept = factors == Factors::None ? 1 : columns;
  const bool is_full = factors == Factors::Full;
  TallSvd svd = {.values = call.column_major(a, columns, 1),
                 .u = call.column_major(a, rows, is_full ? rows : kept),
                 .vh = call.column_major(a, columns, kept)};
  const CusolverApi::Job job = factors == Factors::None ? 'N' : is_full ? 'A' : 'S';
  int length = 0;
  call.cusolver(&CusolverApi::gesvd_space, rows, columns, &length);
  Data space = call.workspace(length);
  for (std::int64_t member = 0; member < batch_size(a); ++member) {
    call.cusolver(&CusolverApi::gesvd, job, job, rows, columns, data(a, member), rows,
                  data(svd.values, member), data(svd.u, member), rows, data(svd.vh, member),
                  columns, space, length, nullptr, integer_at(info, member));
  }
  return svd;
}

// Jacobi's method may fail to converge where the slower method for one matrix does not.
TallSvd tall_svd(LibraryCall& call, const DeviceView& a, Address status, Factors factors,
                 Address info) {
  if (is_batch_within(a, kLargestBatchedSide)) {
    TallSvd svd = is_batch_within(a, kLargestJacobiSide)
                      ? svd_by_jacobi(call, call.copy_in(a, Part::Whole, status), factors, info)
                      : svd_by_rotations(call, a, status, factors, info);
    if (!call.has_failures(info, batch_size(a))) return svd;
  }
  return svd_by_reflections(call, call.copy_in(a, Part::Whole, status), factors, info);
}

// These three replace the column-major `a` with the vectors. The first two return whether every
// member has converged.

bool eigen_by_jacobi(LibraryCall& call, const DeviceView& a, const DeviceView& values, int mode,
                     Address info) {
  const std::int64_t side = rows_of(a);
  const auto settings =
      call.settings(&CusolverApi::create_syevj_settings, &CusolverApi::destroy_syevj_settings);
  in_runs(batch_size(a), [&](std::int64_t first, int count) {
    int length = 0;
    call.cusolver(&CusolverApi::syevj_space, mode, kLower, side, data(a, first), side,
                  data(values, first), &length, settings.get(), count);
    call.cusolver(&CusolverApi::syevj, mode, kLower, side, data(a, first), side,
                  data(values, first), call.workspace(length), length, integer_at(info, first),
                  settings.get(), count);
  });
  return !call.has_failures(info, batch_size(a));
}

bool eigen_in_batch(LibraryCall& call, const DeviceView& a, const DeviceView& values, int mode,
                    Address info) {
  const std::int64_t side = rows_of(a);
  const int type = a.type.dtype == DType::Float32 ? kOfFloat32 : kOfFloat64;
  const auto parameters =
      call.settings(&CusolverApi::create_parameters, &CusolverApi::destroy_parameters);
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  call.cusolver(&CusolverApi::syev_batched_space, parameters.get(), mode, kLower, side, type,
                data(a), side, type, data(values), type, &device_bytes, &host_bytes, batch_size(a));
  std::vector<std::byte> on_host(host_bytes);
  call.cusolver(&CusolverApi::syev_batched, parameters.get(), mode, kLower, side, type, data(a),
                side, type, data(values), type,
                data(call.scratch(static_cast<std::int64_t>(device_bytes))), device_bytes,
                on_host.data(), host_bytes, data(info), batch_size(a));
  return !call.has_failures(info, batch_size(a));
}

void eigen_one_by_one(LibraryCall& call, const DeviceView& a, const DeviceView& values, int mode,
                      Address info) {
  const std::int64_t side = rows_of(a);
  int length = 0;
  call.cusolver(&CusolverApi::syevd_space, mode, kLower, side, data(a), side, data(values),
                &length);
  Data space = call.workspace(length);
  for (std::int64_t member = 0; member < batch_size(a); ++member) {
    call.cusolver(&CusolverApi::syevd, mode, kLower, side, data(a, member), side,
                  data(values, member), space, length, integer_at(info, member));
  }
}

bool suits_eigen_in_batch(LibraryCall& call, const DeviceView& a) {
  // Its workspace grows with the batch, and it counts elements in an int.
  constexpr std::int64_t kMostElements = 1 << 28;
  return batch_size(a) > 1 && a.type.size() <= kMostElements &&
         call.stream().driver().libraries().cusolver(a.type.dtype).syev_batched.is_present();
}

}  // namespace

void qr(LibraryCall& call, const DeviceView& a, Factors factors, Results results) {
  const std::int64_t rows = rows_of(a);
  const std::int64_t columns = columns_of(a);
  const std::int64_t count = std::min(rows, columns);
  const std::int64_t inner = factors == Factors::Full ? rows : count;
  if (is_batch_within(a, kLargestBatchedSide)) {
    const DeviceView work = call.row_major(a, rows, columns);
    call.copy(work, a);
    reflect_in_place(call, work, factors == Factors::None ? Address() : results[1], inner,
                     /*matches_signs=*/false);
    return call.copy_out(results[0], corner(work, inner, columns), Part::Upper);
  }
  const DeviceView work = call.column_major(a, rows, std::max(columns, inner));
  // LAPACK sets the columns past those of a itself, but NVIDIA does not say that cuSOLVER does.
  if (inner > columns) call.fill_with_zeros(work.address, work.type.bytes());
  call.copy(corner(work, rows, columns), a);
  const DeviceView scales = call.column_major(a, count, 1);
  // It only repeats the status.
  Data info = data(call.integers(1));

  int length = 0;
  call.cusolver(&CusolverApi::geqrf_space, rows, columns, data(work), rows, &length);
  Data space = call.workspace(length);
  for (std::int64_t member = 0; member < batch_size(a); ++member) {
    call.cusolver(&CusolverApi::geqrf, rows, columns, data(work, member), rows,
                  data(scales, member), space, length, info);
  }
  call.copy_out(results[0], corner(work, inner, columns), Part::Upper);
  if (factors == Factors::None) return;

  call.cusolver(&CusolverApi::orgqr_space, rows, inner, count, data(work), rows, data(scales),
                &length);
  space = call.workspace(length);
  for (std::int64_t member = 0; member < batch_size(a); ++member) {
    call.cusolver(&CusolverApi::orgqr, rows, inner, count, data(work, member), rows,
                  data(scales, member), space, length, info);
  }
  call.copy_out(results[1], corner(work, rows, inner));
}

void symmetric_eigen(LibraryCall& call, const DeviceView& a, Factors factors, Results results) {
  const std::int64_t side = rows_of(a);
  const std::int64_t members = batch_size(a);
  const int mode = mode_of(factors);
  const Address status = results.back();
  fail_unless_finite(call, a, Part::Lower, status);
  const DeviceView vectors = call.copy_in(a, Part::Lower, status);
  const DeviceView values = call.column_major(a, side, 1);
  const Address info = call.integers(members);
  const auto batched = is_batch_within(a, kLargestJacobiSide) ? eigen_by_jacobi
                       : suits_eigen_in_batch(call, a)        ? eigen_in_batch
                                                              : nullptr;
  if (batched == nullptr || !batched(call, vectors, values, mode, info)) {
    if (batched != nullptr) call.copy(vectors, a, Part::Lower, status);
    eigen_one_by_one(call, vectors, values, mode, info);
  }
  call.fail_on_info(status, members, info);
  call.copy_out(results[0], values, Part::Whole, status);
  if (factors != Factors::None) call.copy_out(results[1], vectors, Part::Whole, status);
}

void svd(LibraryCall& call, const DeviceView& a, Factors factors, Results results) {
  // cuSOLVER takes no wide matrix. Its transpose has the same factors, transposed and exchanged.
  const bool is_wide = rows_of(a) < columns_of(a);
  const Address status = results.back();
  const DeviceView tall = is_wide ? transposed(a) : a;
  fail_unless_finite(call, tall, Part::Whole, status);
  const Address info = call.integers(batch_size(a));
  const auto [values, basis, vh] = tall_svd(call, tall, status, factors, info);
  call.fail_on_info(status, batch_size(a), info);
  call.copy_out(results[0], values, Part::Whole, status);
  if (factors == Factors::None) return;
  const DeviceView u =
      factors == Factors::Full ? basis : corner(basis, rows_of(tall), columns_of(tall));
  call.copy_out(results[1], is_wide ? transposed(vh) : u, Part::Whole, status);
  call.copy_out(results[2], is_wide ? transposed(u) : vh, Part::Whole, status);
}

}  // namespace frit::cuda
