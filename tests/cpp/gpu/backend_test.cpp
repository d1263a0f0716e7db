#include <gtest/gtest.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "backends/gpu/gpu_backend.h"
#include "base/counters.h"
#include "device/allocation.h"
#include "device/source_notes.h"
#include "frit/cancellation.h"
#include "frit/frit.h"
#include "gpu/examples.h"
#include "gpu/on_device.h"
#include "gpu/workloads.h"
#include "loops/plan.h"
#include "raises.h"

namespace frit::gpu {
namespace {

Arrays halve_often(const Arrays& x, const Array& steps) {
  return {
      fori_loop(0, steps, [](const Array&, const Array& y) { return 0.5 * roll(y, {1}); }, x[0])};
}

TEST(GpuLaunches, TheLoopWorkloadsTakeOneEach) {
  const auto programs = workloads();
  for (const char* name :
       {"logistic", "logistic-plain", "grad-loop", "selu", "normal", "volatility"})
    EXPECT_EQ(report_of(programs.at(name)).launches, 1) << name;
  EXPECT_EQ(report_of(programs.at("logistic")).loops.at(0).form, LoopForm::LaneWise);
  EXPECT_EQ(report_of(programs.at("grad-loop")).loops.at(0).form, LoopForm::SingleKernel);
}

TEST(GpuLaunches, ALargeStateTakesOneAtEachStep) {
  const Report report =
      report_of(traced({floats({1 << 20})}, [](const Arrays& x) { return halve_often(x, 50); }));
  EXPECT_EQ(report.launches, 51);
  EXPECT_EQ(report.loops.at(0).form, LoopForm::KernelPerStep);
  EXPECT_TRUE(report.loops[0].reason.ends_with("a step is worth many blocks")) << to_string(report);
}

TEST(GpuSource, IsTheSameForOtherLengths) {
  const auto source = [](std::int64_t length) {
    return source_of(traced({floats({length})}, [](const Arrays& x) { return Arrays{exp(x[0])}; }),
                     h100_settings());
  };
  EXPECT_EQ(source(100), source(5'000'000));
  EXPECT_EQ(source(101), source(70'003));
}

TEST(GpuSource, WarnsOpenClOfABarrierInALoop) {
  Settings settings = h100_settings();
  settings.dialect = device::Dialect::OpenCl;
  const auto warns = [&](const Function& function) {
    return source_of(traced({floats({100})}, function), settings)
               .find(device::kBarrierInLoopLine) != std::string::npos;
  };
  EXPECT_TRUE(warns([](const Arrays& x) { return halve_often(x, 50); }));
  EXPECT_FALSE(warns([](const Arrays& x) { return Arrays{sum(x[0])}; }));
}

TEST(GpuSource, NamesADeviceThatLacksFloat64) {
  Settings settings = h100_settings();
  settings.has_float64 = false;
  const auto source = [&](DType dtype) {
    return source_of(traced({{dtype, {9}}}, [](const Arrays& x) { return Arrays{sin(x[0])}; }),
                     settings);
  };
  EXPECT_NE(source(DType::Float32), "");
  EXPECT_TRUE(raises(ErrorKind::Device, "an H100 has no float64", [&] { source(DType::Float64); }));
}

class GpuRun : public OnDevice {
 public:
  static std::unique_ptr<device::LoadedPlan> build(const std::vector<Type>& types,
                                                   const Function& function) {
    return load_on(test_driver(), traced(types, function), settings_for(test_driver().info()));
  }

  static Storage upload(const std::vector<float>& values) {
    const Storage host = Storage::allocate(std::ssize(values) * 4);
    std::memcpy(host.data(), values.data(), host.buffer->bytes());
    return device::to_device(host, host.buffer->bytes(), test_driver());
  }

  template <class T = float>
  static std::vector<T> download(const Storage& stored, std::int64_t count) {
    const Storage host = device::to_host(stored, count * sizeof(T));
    const auto* first = reinterpret_cast<const T*>(host.data());
    return {first, first + count};
  }
};

TEST_F(GpuRun, TakesArgumentsFromTheHostAndFromInsideABuffer) {
  const auto plan = build({floats({4}), floats({4}), floats({})},
                          [](const Arrays& x) { return Arrays{x[0] + x[1], x[1], x[2]}; });
  const std::vector<float> on_host = {10, 20, 30, 40};
  const auto* bytes = reinterpret_cast<const std::byte*>(on_host.data());
  const Storage misaligned{.buffer = upload({0, 1, 2, 3, 4}).buffer, .offset = sizeof(float)};
  const auto outputs =
      plan->run(device::Arguments{{.data = bytes}, {.storage = &misaligned}, {.data = bytes}});
  EXPECT_EQ(download(outputs[0], 4), (std::vector<float>{11, 22, 33, 44}));
  EXPECT_EQ(download(outputs[1], 4), (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(download(outputs[2], 1), std::vector<float>{10});
}

TEST_F(GpuRun, OverwritesOnlyADonatedInput) {
  const auto plan = build({floats({100})}, [](const Arrays& x) { return Arrays{x[0] + 1}; });
  const Storage input = upload(std::vector<float>(100, 1));
  EXPECT_NE(plan->run(device::Arguments{{.storage = &input}})[0].buffer, input.buffer);
  EXPECT_EQ(plan->run(device::Arguments{{.storage = &input, .donated = true}})[0].buffer,
            input.buffer);
  EXPECT_EQ(download(input, 100), std::vector<float>(100, 2));
}

TEST_F(GpuRun, LaunchesAsOftenAsItReports) {
  const Settings settings = cramped(exact_settings(test_driver()));
  const auto example = example_of(
      {floats({100})}, [](const Arrays& x) { return Arrays{sum(halve_often({2 * x[0]}, 7)[0])}; });
  const Report report =
      make_backend(test_driver(), settings)->describe(plan_of(example.program, settings));
  const std::int64_t before = counters.launches;
  const Storage input = upload(std::vector<float>(100, 64));
  const auto outputs = load_on(test_driver(), example.program, settings)
                           ->run(device::Arguments{{.storage = &input}});
  EXPECT_EQ(counters.launches - before, 9);
  EXPECT_EQ(report.launches, 9);
  EXPECT_EQ(download(outputs[0], 1), std::vector<float>{100});
}

// Sums of small integers are exact in any order.
TEST_F(GpuRun, AddsFloatsWithAtomics) {
  Settings settings = cramped(exact_settings(test_driver()));
  settings.keeps_scatter_order = false;
  const auto example = example_of({{DType::Int64, {2000}}}, [](const Arrays& x) {
    const auto add = [&](std::int64_t bins, DType dtype) {
      return update(zeros({bins}, dtype), {x[0]}, x[0].astype(dtype), Update::Add);
    };
    return Arrays{add(40, DType::Float32), add(4000, DType::Float64)};
  });
  const std::string source = source_of(example.program, settings);
  EXPECT_NE(source.find("shared_add_float32"), std::string::npos);
  EXPECT_NE(source.find("global_add_float64"), std::string::npos);
  EXPECT_EQ(device_difference(test_driver(), example, settings), std::nullopt);
}

TEST_F(GpuRun, KeepsTheOrderOfLongSums) {
  const auto example = example_of({floats({1'000'003, 3})},
                                  [](const Arrays& x) { return Arrays{sum(x[0]), sum(x[0], 0)}; });
  EXPECT_EQ(device_difference(test_driver(), example, exact_settings(test_driver())), std::nullopt);
}

TEST_F(GpuRun, SumsInAnyOrderWithFastMath) {
  const auto backend = make_backend(test_driver());
  const compiler::Plan plan =
      plan_of(traced({floats({50'000})}, [](const Arrays& x) { return Arrays{sum(x[0])}; }),
              settings_for(test_driver().info()));
  const std::string source = backend->generate(plan, {.fast_math = true});
  EXPECT_LT(source.size(), backend->generate(plan, {}).size());
  const Storage input = upload(std::vector<float>(50'000, 3));
  const auto outputs =
      backend->load(plan, backend->compile(source))->run(device::Arguments{{.storage = &input}});
  EXPECT_EQ(download(outputs[0], 1), std::vector<float>{150'000});
}

// A device whose kernels take smaller blocks than it does itself.
class WithSmallKernels final : public device::Driver {
 public:
  static constexpr int kThreads = 64;

  const device::DriverInfo& info() const override { return real_.info(); }
  std::unique_ptr<device::Memory> allocate(std::int64_t bytes) override {
    return real_.allocate(bytes);
  }
  std::shared_ptr<device::Queue> make_queue() override { return real_.make_queue(); }
  bool has_library_for(graph::Routine /*routine*/) const override { return false; }
  std::string compile(std::string_view source, bool /*fast_math*/) override {
    return last_source = source;
  }
  std::unique_ptr<device::Module> load(std::string_view /*binary*/) override {
    return std::make_unique<Module>();
  }

  std::string last_source;

 private:
  struct Module final : device::Module, device::Kernel {
    const device::Kernel& kernel(const std::string& /*name*/) override { return *this; }
    int max_block_threads() const override { return kThreads; }
  };

  device::Driver& real_ = test_driver();
};

TEST_F(GpuRun, CompilesAgainForTheBlocksThatItsKernelsAllow) {
  WithSmallKernels driver;
  load_on(driver,
          traced({floats({100'000})}, [](const Arrays& x) { return Arrays{sort(x[0] + 1)}; }),
          h100_settings());
  EXPECT_NE(driver.last_source.find("__launch_bounds__(64)"), std::string::npos);
  EXPECT_EQ(driver.last_source.find("__launch_bounds__(128)"), std::string::npos);
}

TEST_F(GpuRun, CountsPositionsIn64Bits) {
  constexpr std::int64_t kFar = std::int64_t{1} << 40;
  const auto plan = build(
      {}, [&](const Arrays&) { return Arrays{arange(4 * kFar)[Slice{.start = 5, .step = kFar}]}; });
  EXPECT_EQ(download<std::int64_t>(plan->run({})[0], 4),
            (std::vector<std::int64_t>{5, kFar + 5, (2 * kFar) + 5, (3 * kFar) + 5}));
}

TEST_F(GpuRun, CallsTheHostForARoutineThatTheDeviceLacks) {
  const auto example = example_of({{DType::Float64, {20, 20}}}, [](const Arrays& x) {
    const auto step = [](const Array&, const Array& y) {
      return linalg::solve(transpose(y), y + 1);
    };
    return Arrays{fori_loop(0, 2, step, x[0])};
  });
  if (test_driver().has_library_for(graph::Routine::Solve)) GTEST_SKIP() << "it has the routine";
  const Report report = make_backend(test_driver())
                            ->describe(plan_of(example.program, exact_settings(test_driver())));
  EXPECT_NE(to_string(report).find("solve to float64[20,20], int64[], on the host"),
            std::string::npos)
      << to_string(report);
  EXPECT_EQ(device_difference(test_driver(), example, exact_settings(test_driver())), std::nullopt);
}

TEST_F(GpuRun, AnOpenLoopThatEndsSoonTakesOneLaunch) {
  const auto plan = build({floats({100})}, [](const Arrays& x) {
    return halve_often(x, x[0][0].astype(DType::Int64));
  });
  const Storage input = upload(std::vector<float>(100, 4));
  const std::int64_t before = counters.launches;
  const auto outputs = plan->run(device::Arguments{{.storage = &input}});
  EXPECT_EQ(counters.launches - before, 1);
  EXPECT_EQ(download(outputs[0], 100), std::vector<float>(100, 0.25));
}

TEST_F(GpuRun, StopsALoopOfAnyFormAndKeepsItsInput) {
  constexpr std::int64_t kForEver = std::int64_t{1} << 50;
  const auto in_each_thread = [&](const Arrays& x) {
    return Arrays{fori_loop(0, kForEver, [](const Array&, const Array& y) { return 1 - y; }, x[0])};
  };
  const auto across_threads = [&](const Arrays& x) { return halve_often(x, kForEver); };
  const auto endless = [](const Array& x) {
    return while_loop([](const Array& y) { return max(y) < 9; },
                      [](const Array& y) { return 1 - roll(y, {1}); }, x);
  };
  const auto in_each_row = [&](std::int64_t length) -> Function {
    return [=](const Arrays& x) { return Arrays{vmap(endless)(reshape(x[0], {-1, length}))}; };
  };
  const auto nested = [&](const Arrays& x) {
    const auto step = [&](const Array&, const Array& y) { return endless(roll(y, {3})); };
    return Arrays{fori_loop(0, 5, step, x[0]) + x[0]};
  };
  const auto traced_bound = [&](const Arrays& x) {
    return halve_often(x, x[0][0].astype(DType::Int64) * kForEver);
  };
  const auto side_by_side = [&](const Arrays& x) {
    return Arrays{in_each_thread(x)[0] + in_each_thread({2 * x[0]})[0]};
  };
  const auto summed = [&](const Arrays& x) { return Arrays{sum(in_each_thread(x)[0])}; };
  Settings settings = exact_settings(test_driver());
  settings.strip_work = 1e4;
  for (const auto& [length, function] :
       std::vector<std::pair<int, Function>>{{100, in_each_thread},
                                             {100, across_threads},
                                             {100'000, across_threads},
                                             {100, in_each_row(1)},
                                             {64 * 600, in_each_row(600)},
                                             {100, nested},
                                             {100, traced_bound},
                                             {100, side_by_side},
                                             {100, summed}}) {
    const auto plan = load_on(test_driver(), traced({floats({length})}, function), settings);
    const Storage input = upload(std::vector<float>(length, 3));
    CancellationToken token;
    const std::int64_t before = counters.launches;
    const std::jthread canceller([&] {
      while (counters.launches < before + 3)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      token.cancel();
    });
    {
      const CancellationScope scope(token);
      EXPECT_THROW(plan->run(device::Arguments{{.storage = &input, .donated = true}}), Cancelled);
    }
    EXPECT_EQ(download(input, length), std::vector<float>(length, 3));
  }
}

}  // namespace
}  // namespace frit::gpu
