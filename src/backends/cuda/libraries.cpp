#include "backends/cuda/libraries.h"

#include "backends/cuda/driver.h"
#include "backends/cuda/matrix_kernels.h"

namespace frit::cuda {

const CublasApi& Libraries::cublas(DType dtype) {
  const std::scoped_lock lock(mutex_);
  OfPrecision& loaded = of(dtype);
  if (!loaded.cublas) {
    loaded.cublas = std::make_unique<CublasApi>(
        CublasApi{open_component(Component::Cublas, driver_.release()), loaded.letter});
  }
  return *loaded.cublas;
}

const CusolverApi& Libraries::cusolver(DType dtype) {
  // cuSOLVER needs cuBLAS by name, and then gets the one that is loaded.
  cublas(dtype);
  const std::scoped_lock lock(mutex_);
  OfPrecision& loaded = of(dtype);
  if (!loaded.cusolver) {
    loaded.cusolver = std::make_unique<CusolverApi>(
        CusolverApi{open_component(Component::Cusolver, driver_.release()), loaded.letter});
  }
  return *loaded.cusolver;
}

const CufftApi& Libraries::cufft() {
  const std::scoped_lock lock(mutex_);
  if (!cufft_)
    cufft_ =
        std::make_unique<CufftApi>(CufftApi{open_component(Component::Cufft, driver_.release())});
  return *cufft_;
}

const Kernel& Libraries::kernel(DType dtype, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  OfPrecision& loaded = of(dtype);
  if (!loaded.kernels) {
    loaded.kernels = std::make_unique<Module>(
        driver_.context(), driver_.compile(matrix_kernel_source(dtype), /*fast_math=*/false));
  }
  return loaded.kernels->kernel(name);
}

}  // namespace frit::cuda
