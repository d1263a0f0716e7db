#include <algorithm>
#include <cmath>
#include <vector>

#include "library_call.h"

namespace stand_in {
namespace {

constexpr Library kCusolver = Library::Cusolver;
constexpr int kLargestJacobiSide = 32;

// Enough for LAPACK, and different for each shape and routine, so that a mix-up shows.
enum Routine { kGetrf, kPotrf, kGeqrf, kOrgqr, kSyevd, kGesvd, kAny };
int workspace_length(Routine routine, int m, int n, int members = 1) {
  return members * (((5 + routine) * (m + n)) + 64);
}

int run(const char* function, void* handle, const std::function<void(LibraryCall&)>& body) {
  return with_handle(kCusolver, function, handle, body);
}

int answer(void* handle, int* length, int needed) {
  return run("bufferSize", handle, [&](LibraryCall&) { *length = needed; });
}

// The real iterative routines may never return from anything else.
template <class T>
void require_finite(const T* a, int m, int n, int lda, char triangle) {
  for (int column = 0; column < n; ++column) {
    const int end = triangle == 'U' ? column + 1 : m;
    for (int row = triangle == 'L' ? column : 0; row < end; ++row) {
      require(std::isfinite(a[row + (column * lda)]), CUDA_ERROR_INVALID_VALUE,
              "a matrix that is not finite");
    }
  }
}

// The batched function uses the other triangle as workspace.
template <class T>
void potrf(LibraryCall& call, int fill, int n, T* a, int lda, int* info, bool spoils) {
  fortran<T>("potrf", letter(fill, "LU"), n, call.matrix(a, n, n, lda), lda, call.vector(info, 1));
  if (spoils && n > 1) a[fill == 0 ? lda : 1] = NAN;
}

template <class T>
void syev(LibraryCall& call, int mode, int fill, int n, T* a, int lda, T* values, int* info) {
  require_finite(call.matrix(a, n, n, lda), n, n, lda, letter(fill, "LU"));
  std::vector<T> space(workspace_length(kSyevd, n, n));
  // Some of OpenBLAS's kernels read past a matrix, and a device's memory ends at a guard page.
  constexpr std::size_t kSlack = 64;
  const std::size_t count = n == 0 ? 0 : (static_cast<std::size_t>(n - 1) * lda) + n;
  std::vector<T> padded(count + kSlack);
  std::copy_n(a, count, padded.begin());
  fortran<T>("syev", letter(mode, "NV"), letter(fill, "LU"), n, padded.data(), lda,
             call.vector(values, n), space.data(), static_cast<int>(space.size()),
             call.vector(info, 1));
  std::copy_n(padded.begin(), count, a);
}

template <class T>
void gesvd(LibraryCall& call, char u_job, char vh_job, int m, int n, T* a, int lda, T* values, T* u,
           int ldu, T* vh, int ldvh, int* info) {
  require_finite(call.matrix(a, m, n, lda), m, n, lda, 'A');
  require(ldu >= m && ldvh >= n, CUDA_ERROR_INVALID_VALUE, "a bad leading dimension");
  if (u_job != 'N') call.matrix(u, m, u_job == 'A' ? m : n, ldu);
  if (vh_job != 'N') call.matrix(vh, n, n, ldvh);
  std::vector<T> space(workspace_length(kGesvd, m, n));
  fortran<T>("gesvd", u_job, vh_job, m, n, a, lda, call.vector(values, std::min(m, n)), u, ldu, vh,
             ldvh, space.data(), static_cast<int>(space.size()), call.vector(info, 1));
}

template <class T>
void transpose_square(T* a, int n, int lda) {
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < column; ++row)
      std::swap(a[row + (column * lda)], a[column + (row * lda)]);
  }
}

Handles<Routine>& settings() { return global<Handles<Routine>>(); }

int create_settings(void** handle, Routine routine) {
  return enter(__func__, [&] { settings().add(handle, routine); });
}

int destroy_settings(void* handle) {
  return enter(__func__, [&] { settings().remove(handle); });
}

void require_jacobi(void* handle, Routine routine, int m, int n) {
  require(settings().at(handle) == routine, CUDA_ERROR_INVALID_VALUE, "another routine's settings");
  require(std::max(m, n) <= kLargestJacobiSide, CUDA_ERROR_INVALID_VALUE, "more than 32 x 32");
}

bool fails_to_converge = false;

// What a batched method that has given up leaves of its last member.
template <class T>
void give_up_if_told(T* a, T* values, int* info) {
  if (!fails_to_converge) return;
  *a = *values = NAN;
  *info = 1;
}

constexpr std::size_t kHostWorkspaceBytes = 24;

template <class T>
void syev_batched(LibraryCall& call, int mode, int fill, long n, T* a, long lda, T* values,
                  int* info, long members) {
  for (long i = 0; i < members; ++i)
    syev(call, mode, fill, static_cast<int>(n), a + (i * lda * n), static_cast<int>(lda),
         values + (i * n), info + i);
  give_up_if_told(a + ((members - 1) * lda * n), values + ((members - 1) * n), info + members - 1);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define CUSOLVER_FUNCTIONS(P, T)                                                                   \
  int cusolverDn##P##getrf_bufferSize(void* handle, int m, int n, T*, int, int* length) {          \
    return answer(handle, length, workspace_length(kGetrf, m, n));                                 \
  }                                                                                                \
  int cusolverDn##P##getrf(void* handle, int m, int n, T* a, int lda, T* space, int* pivots,       \
                           int* info) {                                                            \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      call.vector(space, workspace_length(kGetrf, m, n));                                          \
      getrf(call, m, n, a, lda, pivots, info);                                                     \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##getrs(void* handle, int form, int n, int columns, const T* a, int lda,        \
                           const int* pivots, T* b, int ldb, int* info) {                          \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      getrs(call, form, n, columns, a, lda, pivots, b, ldb, call.vector(info, 1));                 \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##potrf_bufferSize(void* handle, int, int n, T*, int, int* length) {            \
    return answer(handle, length, workspace_length(kPotrf, n, n));                                 \
  }                                                                                                \
  int cusolverDn##P##potrf(void* handle, int fill, int n, T* a, int lda, T* space, int length,     \
                           int* info) {                                                            \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      call.workspace(space, length, workspace_length(kPotrf, n, n));                               \
      potrf(call, fill, n, a, lda, info, /*spoils=*/false);                                        \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##potrfBatched(void* handle, int fill, int n, T* const* a, int lda, int* info,  \
                                  int members) {                                                   \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      for (int i = 0; i < members; ++i)                                                            \
        potrf(call, fill, n, *call.vector(a + i, 1), lda, info + i, /*spoils=*/true);              \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##geqrf_bufferSize(void* handle, int m, int n, T*, int, int* length) {          \
    return answer(handle, length, workspace_length(kGeqrf, m, n));                                 \
  }                                                                                                \
  int cusolverDn##P##geqrf(void* handle, int m, int n, T* a, int lda, T* scales, T* space,         \
                           int length, int* info) {                                                \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      call.workspace(space, length, workspace_length(kGeqrf, m, n));                               \
      fortran<T>("geqrf", m, n, call.matrix(a, m, n, lda), lda,                                    \
                 call.vector(scales, std::min(m, n)), space, length, call.vector(info, 1));        \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##orgqr_bufferSize(void* handle, int m, int n, int, const T*, int, const T*,    \
                                      int* length) {                                               \
    return answer(handle, length, workspace_length(kOrgqr, m, n));                                 \
  }                                                                                                \
  int cusolverDn##P##orgqr(void* handle, int m, int n, int k, T* a, int lda, const T* scales,      \
                           T* space, int length, int* info) {                                      \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      require(m >= n && n >= k, CUDA_ERROR_INVALID_VALUE, "it needs m >= n >= k");                 \
      call.workspace(space, length, workspace_length(kOrgqr, m, n));                               \
      fortran<T>("orgqr", m, n, k, call.matrix(a, m, n, lda), lda, call.vector(scales, k), space,  \
                 length, call.vector(info, 1));                                                    \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##syevd_bufferSize(void* handle, int, int, int n, const T*, int, const T*,      \
                                      int* length) {                                               \
    return answer(handle, length, workspace_length(kSyevd, n, n));                                 \
  }                                                                                                \
  int cusolverDn##P##syevd(void* handle, int mode, int fill, int n, T* a, int lda, T* values,      \
                           T* space, int length, int* info) {                                      \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      call.workspace(space, length, workspace_length(kSyevd, n, n));                               \
      syev(call, mode, fill, n, a, lda, values, info);                                             \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##syevjBatched_bufferSize(void* handle, int, int, int n, const T*, int,         \
                                             const T*, int* length, void*, int members) {          \
    return answer(handle, length, workspace_length(kSyevd, n, n, members));                        \
  }                                                                                                \
  int cusolverDn##P##syevjBatched(void* handle, int mode, int fill, int n, T* a, int lda,          \
                                  T* values, T* space, int length, int* info, void* jacobi,        \
                                  int members) {                                                   \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      require_jacobi(jacobi, kSyevd, n, n);                                                        \
      call.workspace(space, length, workspace_length(kSyevd, n, n, members));                      \
      syev_batched(call, mode, fill, n, a, lda, values, info, members);                            \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##gesvd_bufferSize(void* handle, int m, int n, int* length) {                   \
    return answer(handle, length, workspace_length(kGesvd, m, n));                                 \
  }                                                                                                \
  int cusolverDn##P##gesvd(void* handle, signed char u_job, signed char vh_job, int m, int n,      \
                           T* a, int lda, T* values, T* u, int ldu, T* vh, int ldvh, T* space,     \
                           int length, T*, int* info) {                                            \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      require(m >= n, CUDA_ERROR_INVALID_VALUE, "it needs m >= n");                                \
      call.workspace(space, length, workspace_length(kGesvd, m, n));                               \
      gesvd(call, u_job, vh_job, m, n, a, lda, values, u, ldu, vh, ldvh, info);                    \
    });                                                                                            \
  }                                                                                                \
  int cusolverDn##P##gesvdjBatched_bufferSize(void* handle, int, int m, int n, const T*, int,      \
                                              const T*, const T*, int, const T*, int, int* length, \
                                              void*, int members) {                                \
    return answer(handle, length, workspace_length(kGesvd, m, n, members));                        \
  }                                                                                                \
  int cusolverDn##P##gesvdjBatched(void* handle, int mode, int m, int n, T* a, int lda, T* values, \
                                   T* u, int ldu, T* v, int ldv, T* space, int length, int* info,  \
                                   void* jacobi, int members) {                                    \
    return run(__func__, handle, [&](LibraryCall& call) {                                          \
      require_jacobi(jacobi, kGesvd, m, n);                                                        \
      call.workspace(space, length, workspace_length(kGesvd, m, n, members));                      \
      const char job = letter(mode, "NA");                                                         \
      for (long i = 0; i < members; ++i) {                                                         \
        T* const right = call.matrix(v + (i * ldv * n), n, n, ldv);                                \
        gesvd(call, job, job, m, n, a + (i * lda * n), lda, values + (i * std::min(m, n)),         \
              call.matrix(u + (i * ldu * m), m, m, ldu), ldu, right, ldv, info + i);               \
        transpose_square(right, n, ldv);                                                           \
        if (i + 1 == members)                                                                      \
          give_up_if_told(a + (i * lda * n), values + (i * std::min(m, n)), info + i);             \
      }                                                                                            \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

int cusolverDnCreate(void** handle) { return create_handle(kCusolver, handle); }
int cusolverDnDestroy(void* handle) { return destroy_handle(kCusolver, __func__, handle); }
int cusolverDnSetStream(void* handle, CUstream stream) {
  return set_stream(kCusolver, __func__, handle, stream);
}

int cusolverDnCreateSyevjInfo(void** handle) { return create_settings(handle, kSyevd); }
int cusolverDnDestroySyevjInfo(void* handle) { return destroy_settings(handle); }
int cusolverDnCreateGesvdjInfo(void** handle) { return create_settings(handle, kGesvd); }
int cusolverDnDestroyGesvdjInfo(void* handle) { return destroy_settings(handle); }

int cusolverDnCreateParams(void** handle) { return create_settings(handle, kAny); }
int cusolverDnDestroyParams(void* handle) { return destroy_settings(handle); }

int cusolverDnXsyevBatched_bufferSize(void* handle, void*, int, int, long n, int, const void*, long,
                                      int, const void*, int, std::size_t* on_device,
                                      std::size_t* on_host, long members) {
  return run(__func__, handle, [&](LibraryCall&) {
    *on_device = members * n * 3;
    *on_host = kHostWorkspaceBytes;
  });
}

int cusolverDnXsyevBatched(void* handle, void* parameters, int mode, int fill, long n, int type,
                           void* a, long lda, int values_type, void* values, int compute_type,
                           char* space, std::size_t bytes, char* host_space, std::size_t host_bytes,
                           int* info, long members) {
  return run(__func__, handle, [&](LibraryCall& call) {
    require(settings().at(parameters) == kAny && type == values_type && type == compute_type &&
                host_bytes >= kHostWorkspaceBytes,
            CUDA_ERROR_INVALID_VALUE, "bad parameters, types or workspace");
    std::fill_n(host_space, kHostWorkspaceBytes, -1);
    call.workspace(space, static_cast<int>(bytes), static_cast<int>(members * n * 3));
    if (letter(type, "SD") == 'S')
      return syev_batched(call, mode, fill, n, static_cast<float*>(a), lda,
                          static_cast<float*>(values), info, members);
    syev_batched(call, mode, fill, n, static_cast<double*>(a), lda, static_cast<double*>(values),
                 info, members);
  });
}

/// Makes the batched iterative methods fail from now on, or work again.
void stand_in_fail_to_converge(bool fails) { fails_to_converge = fails; }

CUSOLVER_FUNCTIONS(S, float)
CUSOLVER_FUNCTIONS(D, double)

}  // extern "C"
}  // namespace stand_in
