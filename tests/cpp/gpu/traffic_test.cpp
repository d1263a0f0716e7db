// What common operations cost on a GPU: launches and bytes as `explain` counts them for an H100,
// and calls and sectors as the stand-in counts them.

#include <gtest/gtest.h>

#include <numeric>

#include "backends/gpu/device_plan.h"
#include "base/counters.h"
#include "cuda/on_stand_in.h"
#include "frit/frit.h"
#include "gpu/examples.h"
#include "gpu/on_device.h"
#include "gpu/workloads.h"

namespace frit::gpu {
namespace {

using cuda::CallCounter;
using random_programs::Example;

// `passes` is the most that may be moved, in multiples of the input.
void expect_at_most(const graph::ProgramPtr& program, int launches, double passes) {
  const Report report = report_of(program);
  EXPECT_LE(report.launches, launches) << to_string(report);
  EXPECT_LE(report.bytes_moved, passes * program->type(program->inputs[0]).bytes())
      << to_string(report);
}

TEST(GpuTraffic, CommonOperationsMakeFewPasses) {
  const auto operations = streaming_operations(1 << 24);
  expect_at_most(operations.at("sort"), 12, 12.2);
  expect_at_most(operations.at("sort-rows"), 1, 2);
  expect_at_most(operations.at("softmax"), 1, 2);
  expect_at_most(operations.at("layer-norm"), 1, 2);
  expect_at_most(operations.at("argmax"), 2, 1.01);
  expect_at_most(streaming_operations(1 << 26).at("cumsum"), 3, 3);
  expect_at_most(traced({floats({1 << 24})}, [](const Arrays& x) { return Arrays{median(x[0])}; }),
                 13, 12.2);
  expect_at_most(traced({{DType::Float64, {10'000'019}}},
                        [](const Arrays& x) { return Arrays{argmin(x[0])}; }),
                 5, 1.01);
  for (const std::int64_t length : {17, 1000, 8192, 50'257})
    expect_at_most(
        traced({floats({1024, length})}, [](const Arrays& x) { return Arrays{softmax(x[0])}; }), 1,
        length < 50'000 ? 2 : 3);
}

TEST(GpuTraffic, ShortRowsAndIntegersTakeOnePassToo) {
  expect_at_most(
      traced({floats({1 << 20, 10})}, [](const Arrays& x) { return Arrays{softmax(x[0])}; }), 1, 2);
  expect_at_most(
      traced({{DType::Int32, {1 << 24}}}, [](const Arrays& x) { return Arrays{argmax(x[0])}; }), 2,
      1.01);
}

TEST(GpuTraffic, ADescentSpreadsCostlyTermsOverTheDevice) {
  const auto blocks_of_a_step = [](const std::function<Array(const Array&)>& slope) {
    const auto descend = [&](const Arrays& x) {
      return Arrays{fori_loop(
          0, 1000, [&](const Array&, const Array& y) { return y + mean(slope(x[0] - y)); }, x[1])};
    };
    const DevicePlan plan =
        make_device_plan(plan_of(traced({floats({100'000}), floats({})}, descend), h100_settings()),
                         h100_settings(), false);
    EXPECT_EQ(plan.replays.size(), 1);
    std::int64_t most = 0;
    for (const auto& [step, launch] : plan.launches) most = std::max(most, launch.blocks);
    return most;
  };
  // The order of the sum has work for 25 blocks of 64 threads.
  EXPECT_EQ(blocks_of_a_step([](const Array& x) { return x; }), 25);
  EXPECT_GE(blocks_of_a_step([](const Array& x) { return tanh(x); }), 98);
}

TEST(GpuTraffic, AScatteredProductHasNoKernelOfOneThread) {
  const Report report = report_of(
      traced({floats({1 << 16}), {DType::Int64, {1 << 22}}, floats({1 << 22})},
             [](const Arrays& x) { return Arrays{update(x[0], {x[1]}, x[2], Update::Multiply)}; }));
  EXPECT_EQ(report.kernel_ir.find("serial"), std::string::npos) << report.kernel_ir;
  EXPECT_EQ(report.loops.at(0).form, LoopForm::LaneWise) << to_string(report);
}

// With a GPU's blocks, but two compute units, small arrays take the paths of large ones.
class TrafficOnStandIn : public cuda::OnStandIn {
 public:
  static Settings settings() {
    Settings small = exact_settings(gpu());
    small.compute_units = 2;
    small.launch_work = 1e4;
    return small;
  }

  static Example with_inputs(const graph::ProgramPtr& program) {
    std::vector<Type> types;
    for (const graph::ValueId input : program->inputs) types.push_back(program->type(input));
    Example example = example_of(types, [](const Arrays& x) { return x; });
    example.program = program;
    return example;
  }

  // In the worst of the launches that `run` makes.
  static double used_share(FunctionRef<void()> run) {
    const cuda::Function<void(bool)> count_sectors(cuda::api().library, "stand_in_count_sectors");
    count_sectors(true);
    run();
    count_sectors(false);
    return cuda::Function<double()>(cuda::api().library, "stand_in_take_used_share")();
  }

  static double checked_share(const graph::ProgramPtr& program) {
    return used_share([&] {
      const CallCounter launches({"cuLaunchKernel"});
      EXPECT_EQ(device_difference(gpu(), with_inputs(program), settings()), std::nullopt);
      EXPECT_EQ(launches.count(), report_of(program, settings()).launches);
    });
  }
};

TEST_F(TrafficOnStandIn, StreamingOperationsUseWhatTheyFetch) {
  for (const auto& [name, program] : streaming_operations(1 << 15)) {
    SCOPED_TRACE(name);
    // A radix sort stores runs of about 16 elements, which start anywhere in a sector.
    EXPECT_GE(checked_share(program), name == "sort" ? 0.75 : 0.8);
  }
}

// The others have no large array, or the same kernel as one of these.
TEST_F(TrafficOnStandIn, StreamingWorkloadsUseWhatTheyFetch) {
  const auto programs = workloads(/*are_small=*/true);
  Settings with_atomics = settings();
  with_atomics.keeps_scatter_order = false;
  for (const char* name : {"logistic", "bifurcation", "selu", "uniform", "normal",
                           "truncated-normal", "matmul", "gram"}) {
    const Example example = with_inputs(programs.at(name));
    device::Arguments arguments;
    for (const auto& input : example.inputs) arguments.push_back({.data = input.elements.data()});
    EXPECT_GE(used_share([&] { load_on(gpu(), example.program, with_atomics)->run(arguments); }),
              0.8)
        << name;
  }
}

TEST_F(TrafficOnStandIn, AStridedLoadUsesAnEighthOfItsSectors) {
  const auto strided = [](const Arrays& x) { return Arrays{sum(x[0][Slice{.step = 8}])}; };
  EXPECT_NEAR(checked_share(traced({floats({1 << 17})}, strided)), 0.125, 0.001);
}

TEST_F(TrafficOnStandIn, AnArgumentInsideABufferIsReadInPlace) {
  const auto plan = load_on(
      gpu(), traced({floats({100})}, [](const Arrays& x) { return Arrays{x[0] + 1}; }), settings());
  std::vector<float> values(200);
  std::iota(values.begin(), values.end(), 0);
  const Storage whole = upload(values);
  // Only a copy aligns the second for wide loads.
  for (const auto& [first, expected_copies] : {std::pair(100, 0), {99, 1}}) {
    const CallCounter copies({"cuMemcpyDtoDAsync_v2"});
    const Storage part{.buffer = whole.buffer, .offset = first * 4};
    const auto outputs = plan->run(device::Arguments{{.storage = &part, .donated = true}});
    EXPECT_EQ(download<float>(outputs[0]).at(99), first + 100);
    EXPECT_EQ(copies.count(), expected_copies);
  }
  EXPECT_EQ(download<float>(whole), values);
}

TEST_F(TrafficOnStandIn, LongLoopsReplayAsGraphs) {
  const auto three_in_turn = [](const Arrays& x) {
    const auto step = [](const Array& i, flat::ArraySpan state) {
      return Arrays{state[1],
                    (0.5 * roll(state[0], {1})) + (0.25 * state[1]) + i.astype(DType::Float32)};
    };
    return flat::fori_loop(-7, 400, step, {{x[0], -x[0]}});
  };
  const auto until_small = [](const Arrays& x) {
    return flat::while_loop([](auto state) { return max(state[0]) > 0.01; },
                            [](auto state) { return Arrays{0.99 * roll(state[0], {1})}; },
                            {{x[0]}});
  };
  Settings cheap_launches = settings();
  cheap_launches.launch_work = 100;
  for (const Function& function : std::vector<Function>{three_in_turn, until_small}) {
    const CallCounter direct({"cuLaunchKernel"});
    const CallCounter graphs({"cuGraphInstantiateWithFlags"});
    const std::int64_t before = counters.launches;
    EXPECT_EQ(device_difference(gpu(), example_of({floats({300})}, function), cheap_launches),
              std::nullopt);
    EXPECT_EQ(graphs.count(), 1);
    EXPECT_LT(4 * direct.count(), counters.launches - before);
  }
}

}  // namespace
}  // namespace frit::gpu
