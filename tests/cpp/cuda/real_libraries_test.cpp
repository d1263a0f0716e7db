#include <gtest/gtest.h>

#include "backends/cuda/cublas_api.h"
#include "backends/cuda/cufft_api.h"
#include "backends/cuda/cusolver_api.h"
#include "backends/cuda/library_search.h"
#include "frit/error.h"

namespace frit::cuda {
namespace {

// Loading them needs no GPU.
TEST(NvidiasLibraries, HaveEveryFunctionThatFritCalls) {
  std::optional<SharedLibrary> cublas;
  std::optional<SharedLibrary> cusolver;
  std::optional<SharedLibrary> cufft;
  try {
    cublas = open_component(Component::Cublas, kNewestRelease);
    cusolver = open_component(Component::Cusolver, kNewestRelease);
    cufft = open_component(Component::Cufft, kNewestRelease);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const char precision : {'S', 'D'}) {
    EXPECT_STREQ((CublasApi{*cublas, precision}.error_name(7)), "CUBLAS_STATUS_INVALID_VALUE");
    EXPECT_TRUE((CusolverApi{*cusolver, precision}.syev_batched.is_present()));
  }
  EXPECT_NO_THROW(CufftApi{*cufft});
}

}  // namespace
}  // namespace frit::cuda
