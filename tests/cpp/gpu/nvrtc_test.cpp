// NVIDIA's own compiler, which needs no GPU, on the CUDA C of the other tests and of the workloads.

#include "backends/cuda/nvrtc.h"

#include <gtest/gtest.h>

#include "gpu/examples.h"
#include "gpu/on_device.h"
#include "gpu/workloads.h"

namespace frit::gpu {
namespace {

class RealNvrtc : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    try {
      nvrtc_.emplace();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const cuda::Nvrtc& nvrtc() const { return *nvrtc_; }

  /// The bytes that it spills.
  int compile(const graph::ProgramPtr& program, const Settings& settings) const {
    const std::string source = source_of(program, settings);
    return source.empty() ? 0 : nvrtc_->compile(source, GetParam()).spilled_bytes();
  }

 private:
  std::optional<cuda::Nvrtc> nvrtc_;
};

TEST_P(RealNvrtc, CompilesEveryKindOfKernel) {
  for (const KernelCase& each : kernel_cases()) {
    EXPECT_NO_THROW(compile(traced(each.types, each.function), each.adjusted(h100_settings())))
        << each.name;
  }
}

TEST_P(RealNvrtc, CompilesTheRandomPrograms) {
  for (const int seed : seeds(kRandomPrograms)) {
    EXPECT_NO_THROW(
        compile(random_programs::generate(seed).program, settings_for_seed(seed, h100_settings())))
        << "seed " << seed;
  }
}

TEST_P(RealNvrtc, CompilesTheWorkloadsWithoutSpills) {
  for (const auto& [name, program] : workloads())
    EXPECT_EQ(compile(program, h100_settings()), 0) << name;
}

TEST_P(RealNvrtc, CompilesTheStreamingOperationsWithoutSpills) {
  for (const auto& [name, program] : streaming_operations(1 << 24))
    EXPECT_EQ(compile(program, h100_settings()), 0) << name;
}

TEST_P(RealNvrtc, GivesExactPtxForAnArchitectureThatItDoesNotKnow) {
  const int architecture = nvrtc().architecture_for(10 * GetParam());
  const std::string ptx =
      nvrtc().compile("__global__ void f(float* x) { *x = *x * x[1] + x[2]; }", architecture).image;
  // The driver's assembler may contract only an operation without a rounding mode.
  EXPECT_NE(ptx.find("mul.rn.f32"), std::string::npos) << ptx;
}

INSTANTIATE_TEST_SUITE_P(Architecture, RealNvrtc, testing::Values(75, 90, 120),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace frit::gpu
