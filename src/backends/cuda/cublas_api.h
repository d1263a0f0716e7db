#pragma once

#include "backends/cuda/function.h"

/// The part of cublas_api.h that frit uses, checked as driver_api.h is. Matrices are column-major.
namespace frit::cuda {

inline constexpr Status kBlasOutOfMemory = 3;  // CUBLAS_STATUS_ALLOC_FAILED

inline constexpr int kAsStored = 0;       // CUBLAS_OP_N
inline constexpr int kTransposed = 1;     // CUBLAS_OP_T
inline constexpr int kLower = 0;          // CUBLAS_FILL_MODE_LOWER
inline constexpr int kUpper = 1;          // CUBLAS_FILL_MODE_UPPER
inline constexpr int kOwnDiagonal = 0;    // CUBLAS_DIAG_NON_UNIT
inline constexpr int kUnitDiagonal = 1;   // CUBLAS_DIAG_UNIT
inline constexpr int kFromLeft = 0;       // CUBLAS_SIDE_LEFT
inline constexpr int kFullPrecision = 0;  // CUBLAS_DEFAULT_MATH

inline constexpr int kOfFloat32 = 0;      // CUDA_R_32F
inline constexpr int kOfFloat64 = 1;      // CUDA_R_64F
inline constexpr int kOfFloat16 = 2;      // CUDA_R_16F
inline constexpr int kOfBFloat16 = 14;    // CUDA_R_16BF
inline constexpr int kFloat32Sums = 68;   // CUBLAS_COMPUTE_32F
inline constexpr int kAnyAlgorithm = -1;  // CUBLAS_GEMM_DEFAULT

struct CublasApi {
  /// A float or a double on the host.
  using Factor = const void*;

  SharedLibrary library;
  /// 'S' for float32 or 'D' for float64.
  char precision;

  Function<Status(Handle*)> create{library, "cublasCreate_v2"};
  Function<Status(Handle)> destroy{library, "cublasDestroy_v2"};
  Function<Status(Handle, Handle)> set_stream{library, "cublasSetStream_v2"};
  Function<Status(Handle, int)> set_math_mode{library, "cublasSetMathMode"};
  Function<const char*(Status)> error_name{library, "cublasGetStatusName"};

  Function<Status(Handle, int, int, int, int, int, Factor, Data, int, Data, int, Factor, Data, int)>
      gemm{library, "cublas?gemm_v2", precision};
  Function<Status(Handle, int, int, int, int, int, Factor, Data, int, long long, Data, int,
                  long long, Factor, Data, int, long long, int)>
      gemm_batched{library, "cublas?gemmStridedBatched", precision};
  /// In these two, the type of each matrix follows it.
  Function<Status(Handle, int, int, int, int, int, Factor, Data, int, int, Data, int, int, Factor,
                  Data, int, int, int, int)>
      gemm_mixed{library, "cublasGemmEx"};
  Function<Status(Handle, int, int, int, int, int, Factor, Data, int, int, long long, Data, int,
                  int, long long, Factor, Data, int, int, long long, int, int, int)>
      gemm_mixed_batched{library, "cublasGemmStridedBatchedEx"};
  Function<Status(Handle, int, int, int, int, Factor, Data, int, Factor, Data, int)> syrk{
      library, "cublas?syrk_v2", precision};
  Function<Status(Handle, int, int, int, int, int, int, Factor, Data, int, Data, int)> trsm{
      library, "cublas?trsm_v2", precision};

  /// These take lists of matrices. Only getrs has its `info` on the host.
  Function<Status(Handle, int, int, int, int, int, int, Factor, Data, int, Data, int, int)>
      trsm_batched{library, "cublas?trsmBatched", precision};
  Function<Status(Handle, int, Data, int, Data, Data, int)> getrf_batched{
      library, "cublas?getrfBatched", precision};
  Function<Status(Handle, int, int, int, Data, int, Data, Data, int, int*, int)> getrs_batched{
      library, "cublas?getrsBatched", precision};
};

}  // namespace frit::cuda
