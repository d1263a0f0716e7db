#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "backends/cuda/cublas_api.h"
#include "backends/cuda/cufft_api.h"
#include "backends/cuda/cusolver_api.h"
#include "backends/cuda/module.h"

namespace frit::cuda {

class Driver;

/// What one device needs for its routines. Each part is loaded at its first use: the libraries
/// take hundreds of megabytes, and a program without products runs where they are missing.
class Libraries {
 public:
  explicit Libraries(Driver& driver) : driver_(driver) {}

  const CublasApi& cublas(DType dtype);
  const CusolverApi& cusolver(DType dtype);
  const CufftApi& cufft();
  /// One of matrix_kernels.h.
  const Kernel& kernel(DType dtype, const std::string& name);

 private:
  struct OfPrecision {
    char letter;
    std::unique_ptr<CublasApi> cublas;
    std::unique_ptr<CusolverApi> cusolver;
    std::unique_ptr<Module> kernels;
  };
  OfPrecision& of(DType dtype) { return dtype == DType::Float32 ? float32_ : float64_; }

  Driver& driver_;
  std::mutex mutex_;
  std::unique_ptr<CufftApi> cufft_;
  OfPrecision float32_{'S'};
  OfPrecision float64_{'D'};
};

/// A plan of cuFFT's for dense lines. It has no workspace of its own.
struct FourierPlan {
  int type = 0;
  std::int64_t length = 0;
  std::int64_t lines = 0;
  std::size_t workspace_bytes = 0;
  std::shared_ptr<const int> handle;
};

/// One stream's handles. A handle has a workspace, which concurrent streams must not share.
struct LibraryHandles {
  /// Held for a whole call: cuSOLVER's handles are not for several threads at once.
  std::mutex mutex;
  std::shared_ptr<void> cublas;
  std::shared_ptr<void> cusolver;
  /// The most recently used comes first.
  std::list<FourierPlan> fourier_plans;
};

}  // namespace frit::cuda
