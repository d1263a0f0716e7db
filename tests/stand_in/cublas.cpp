#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "library_call.h"

namespace stand_in {
namespace {

constexpr Library kCublas = Library::Cublas;

// Calls `each` for the members of a batch.
int run(const char* function, void* handle, int members,
        const std::function<void(LibraryCall&, long long)>& each) {
  return with_handle(kCublas, function, handle, [&](LibraryCall& call) {
    for (int member = 0; member < members; ++member) each(call, member);
  });
}

template <class T>
const T* operand(LibraryCall& call, int form, const T* first, int rows, int columns, int pitch) {
  return form == 0 ? call.matrix(first, rows, columns, pitch)
                   : call.matrix(first, columns, rows, pitch);
}

template <class T>
int gemm(void* handle, int a_form, int b_form, int m, int n, int k, const T* alpha, const T* a,
         int lda, long long a_stride, const T* b, int ldb, long long b_stride, const T* beta, T* c,
         int ldc, long long c_stride, int members) {
  return run("gemm", handle, members, [&](LibraryCall& call, long long i) {
    fortran<T>("gemm", letter(a_form, "NT"), letter(b_form, "NT"), m, n, k, alpha,
               operand(call, a_form, a + (i * a_stride), m, k, lda), lda,
               operand(call, b_form, b + (i * b_stride), k, n, ldb), ldb, beta,
               call.matrix(c + (i * c_stride), m, n, ldc), ldc);
  });
}

// The values of cudaDataType and cublasComputeType_t.
constexpr int kFloat32 = 0;
constexpr int kFloat16 = 2;
constexpr int kBFloat16 = 14;
constexpr int kCompute32F = 68;

float widened(std::uint16_t half, int type) {
  float value = 0;
  const std::uint32_t bits = type == kBFloat16 ? half << 16 : (half & 0x7fff) << 13;
  std::memcpy(&value, &bits, sizeof value);
  if (type == kBFloat16) return value;
  value *= 0x1p112F;
  if (value >= 0x1p16F) value = value == 0x1p16F ? INFINITY : NAN;
  return half >= 0x8000 ? -value : value;
}

std::vector<float> widened(LibraryCall& call, int form, const std::uint16_t* first, int type,
                           int rows, int columns, int pitch) {
  operand(call, form, first, rows, columns, pitch);
  std::vector<float> dense;
  for (long long column = 0; column < columns; ++column) {
    for (long long row = 0; row < rows; ++row)
      dense.push_back(
          widened(first[form == 0 ? row + (column * pitch) : column + (row * pitch)], type));
  }
  return dense;
}

template <class T>
void trsm(LibraryCall& call, int side, int fill, int form, int diagonal, int m, int n,
          const T* alpha, const T* a, int lda, T* b, int ldb) {
  const int order = side == 0 ? m : n;
  fortran<T>("trsm", letter(side, "LR"), letter(fill, "LU"), letter(form, "NT"),
             letter(diagonal, "NU"), m, n, alpha, call.matrix(a, order, order, lda), lda,
             call.matrix(b, m, n, ldb), ldb);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define CUBLAS_FUNCTIONS(P, T)                                                                     \
  int cublas##P##gemm_v2(void* handle, int a_form, int b_form, int m, int n, int k,                \
                         const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta,  \
                         T* c, int ldc) {                                                          \
    return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1); \
  }                                                                                                \
  int cublas##P##gemmStridedBatched(void* handle, int a_form, int b_form, int m, int n, int k,     \
                                    const T* alpha, const T* a, int lda, long long a_stride,       \
                                    const T* b, int ldb, long long b_stride, const T* beta, T* c,  \
                                    int ldc, long long c_stride, int members) {                    \
    return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta,  \
                c, ldc, c_stride, members);                                                        \
  }                                                                                                \
  int cublas##P##syrk_v2(void* handle, int fill, int form, int n, int k, const T* alpha,           \
                         const T* a, int lda, const T* beta, T* c, int ldc) {                      \
    return run(__func__, handle, 1, [&](LibraryCall& call, long long) {                            \
      fortran<T>("syrk", letter(fill, "LU"), letter(form, "NT"), n, k, alpha,                      \
                 operand(call, form, a, n, k, lda), lda, beta, call.matrix(c, n, n, ldc), ldc);    \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##trsm_v2(void* handle, int side, int fill, int form, int diagonal, int m, int n,   \
                         const T* alpha, const T* a, int lda, T* b, int ldb) {                     \
    return run(__func__, handle, 1, [&](LibraryCall& call, long long) {                            \
      trsm(call, side, fill, form, diagonal, m, n, alpha, a, lda, b, ldb);                         \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##trsmBatched(void* handle, int side, int fill, int form, int diagonal, int m,      \
                             int n, const T* alpha, const T* const* a, int lda, T* const* b,       \
                             int ldb, int members) {                                               \
    return run(__func__, handle, members, [&](LibraryCall& call, long long i) {                    \
      trsm(call, side, fill, form, diagonal, m, n, alpha, *call.vector(a + i, 1), lda,             \
           *call.vector(b + i, 1), ldb);                                                           \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##getrfBatched(void* handle, int n, T* const* a, int lda, int* pivots, int* info,   \
                              int members) {                                                       \
    return run(__func__, handle, members, [&](LibraryCall& call, long long i) {                    \
      getrf(call, n, n, *call.vector(a + i, 1), lda, pivots + (i * n), info + i);                  \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##getrsBatched(void* handle, int form, int n, int columns, const T* const* a,       \
                              int lda, const int* pivots, T* const* b, int ldb, int* info_on_host, \
                              int members) {                                                       \
    return run(__func__, handle, members, [&](LibraryCall& call, long long i) {                    \
      getrs(call, form, n, columns, *call.vector(a + i, 1), lda, pivots + (i * n),                 \
            *call.vector(b + i, 1), ldb, info_on_host);                                            \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

int cublasCreate_v2(void** handle) { return create_handle(kCublas, handle); }
int cublasDestroy_v2(void* handle) { return destroy_handle(kCublas, __func__, handle); }
int cublasSetStream_v2(void* handle, CUstream stream) {
  return set_stream(kCublas, __func__, handle, stream);
}

int cublasSetMathMode(void* handle, int mode) {
  return with_handle(kCublas, __func__, handle, [&](LibraryCall&) {
    require(mode == 0, CUDA_ERROR_INVALID_VALUE, "a mode in which float32 may not mean float32");
  });
}

const char* cublasGetStatusName(int status) {
  return status == 7 ? "CUBLAS_STATUS_INVALID_VALUE" : "CUBLAS_STATUS_EXECUTION_FAILED";
}

int cublasGemmStridedBatchedEx(void* handle, int a_form, int b_form, int m, int n, int k,
                               const float* alpha, const std::uint16_t* a, int a_type, int lda,
                               long long a_stride, const std::uint16_t* b, int b_type, int ldb,
                               long long b_stride, const float* beta, float* c, int c_type, int ldc,
                               long long c_stride, int members, int sums, int algorithm) {
  return run("gemm of halves", handle, members, [&](LibraryCall& call, long long i) {
    const bool has_type =
        a_type == kFloat16 || (a_type == kBFloat16 && current_device().architecture >= 80);
    require(has_type && b_type == a_type && c_type == kFloat32 && sums == kCompute32F &&
                algorithm == -1,
            CUDA_ERROR_INVALID_VALUE, "not two matrices of one of the GPU's halves, into float32");
    const std::vector left = widened(call, a_form, a + (i * a_stride), a_type, m, k, lda);
    const std::vector right = widened(call, b_form, b + (i * b_stride), b_type, k, n, ldb);
    fortran<float>("gemm", 'N', 'N', m, n, k, alpha, left.data(), m, right.data(), k, beta,
                   call.matrix(c + (i * c_stride), m, n, ldc), ldc);
  });
}

int cublasGemmEx(void* handle, int a_form, int b_form, int m, int n, int k, const float* alpha,
                 const std::uint16_t* a, int a_type, int lda, const std::uint16_t* b, int b_type,
                 int ldb, const float* beta, float* c, int c_type, int ldc, int sums,
                 int algorithm) {
  return cublasGemmStridedBatchedEx(handle, a_form, b_form, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, sums, algorithm);
}

CUBLAS_FUNCTIONS(S, float)
CUBLAS_FUNCTIONS(D, double)

}  // extern "C"
}  // namespace stand_in
