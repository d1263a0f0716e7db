#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cuda/function.h"

/// The part of cusolverDn.h that frit uses, checked as driver_api.h is. Matrices are column-major,
/// every `info` is on the device, and each `_space` function gives a workspace's length in
/// elements.
namespace frit::cuda {

inline constexpr Status kSolverOutOfMemory = 2;  // CUSOLVER_STATUS_ALLOC_FAILED

inline constexpr int kWithoutVectors = 0;  // CUSOLVER_EIG_MODE_NOVECTOR
inline constexpr int kWithVectors = 1;     // CUSOLVER_EIG_MODE_VECTOR

struct CusolverApi {
  using Job = signed char;

  SharedLibrary library;
  char precision;

  Function<Status(Handle*)> create{library, "cusolverDnCreate"};
  Function<Status(Handle)> destroy{library, "cusolverDnDestroy"};
  Function<Status(Handle, Handle)> set_stream{library, "cusolverDnSetStream"};

  Function<Status(Handle, int, int, Data, int, int*)> getrf_space{
      library, "cusolverDn?getrf_bufferSize", precision};
  Function<Status(Handle, int, int, Data, int, Data, Data, Data)> getrf{library, "cusolverDn?getrf",
                                                                        precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data)> getrs{
      library, "cusolverDn?getrs", precision};

  Function<Status(Handle, int, int, Data, int, int*)> potrf_space{
      library, "cusolverDn?potrf_bufferSize", precision};
  Function<Status(Handle, int, int, Data, int, Data, int, Data)> potrf{library, "cusolverDn?potrf",
                                                                       precision};
  Function<Status(Handle, int, int, Data, int, Data, int)> potrf_batched{
      library, "cusolverDn?potrfBatched", precision};

  Function<Status(Handle, int, int, Data, int, int*)> geqrf_space{
      library, "cusolverDn?geqrf_bufferSize", precision};
  Function<Status(Handle, int, int, Data, int, Data, Data, int, Data)> geqrf{
      library, "cusolverDn?geqrf", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, int*)> orgqr_space{
      library, "cusolverDn?orgqr_bufferSize", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data)> orgqr{
      library, "cusolverDn?orgqr", precision};

  Function<Status(Handle, int, int, int, Data, int, Data, int*)> syevd_space{
      library, "cusolverDn?syevd_bufferSize", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data)> syevd{
      library, "cusolverDn?syevd", precision};

  Function<Status(Handle, int, int, int*)> gesvd_space{library, "cusolverDn?gesvd_bufferSize",
                                                       precision};
  Function<Status(Handle, Job, Job, int, int, Data, int, Data, Data, int, Data, int, Data, int,
                  Data, Data)>
      gesvd{library, "cusolverDn?gesvd", precision};

  /// Jacobi's method, for batches of small matrices. Its settings are the defaults: full accuracy,
  /// and sorted values.
  Function<Status(Handle*)> create_syevj_settings{library, "cusolverDnCreateSyevjInfo"};
  Function<Status(Handle)> destroy_syevj_settings{library, "cusolverDnDestroySyevjInfo"};
  Function<Status(Handle, int, int, int, Data, int, Data, int*, Handle, int)> syevj_space{
      library, "cusolverDn?syevjBatched_bufferSize", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data, Handle, int)> syevj{
      library, "cusolverDn?syevjBatched", precision};

  Function<Status(Handle*)> create_gesvdj_settings{library, "cusolverDnCreateGesvdjInfo"};
  Function<Status(Handle)> destroy_gesvdj_settings{library, "cusolverDnDestroyGesvdjInfo"};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data, int, int*, Handle, int)>
      gesvdj_space{library, "cusolverDn?gesvdjBatched_bufferSize", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, Data, int, Data, int, Data,
                  Handle, int)>
      gesvdj{library, "cusolverDn?gesvdjBatched", precision};

  /// For batches of larger matrices, since CUDA 12.6. It counts its two workspaces in bytes.
  Function<Status(Handle*)> create_parameters{library, "cusolverDnCreateParams"};
  Function<Status(Handle)> destroy_parameters{library, "cusolverDnDestroyParams"};
  Function<Status(Handle, Handle, int, int, std::int64_t, int, Data, std::int64_t, int, Data, int,
                  std::size_t*, std::size_t*, std::int64_t)>
      syev_batched_space{library, "cusolverDnXsyevBatched_bufferSize", IfPresent()};
  Function<Status(Handle, Handle, int, int, std::int64_t, int, Data, std::int64_t, int, Data, int,
                  Data, std::size_t, void*, std::size_t, Data, std::int64_t)>
      syev_batched{library, "cusolverDnXsyevBatched", IfPresent()};
};

}  // namespace frit::cuda
