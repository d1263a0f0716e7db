// Shows that the stand-in runs CUDA C as a GPU does, and that it does reject what it should.

#include <numeric>

#include "backends/cuda/stream.h"
#include "cuda/on_stand_in.h"

namespace frit::cuda {
namespace {

using StandIn = OnStandIn;

constexpr std::string_view kAddOne = R"(
extern "C" __global__ void __launch_bounds__(64) add_one(int* x) { x[threadIdx.x] += 1; })";

testing::AssertionResult was_rejected(const std::string& words) {
  const std::string rejections = take_rejections();
  return testing::AssertionResult(rejections.find(words) != std::string::npos) << rejections;
}

template <class Call>
testing::AssertionResult is_rejected(const std::string& words, const Call& call) {
  const testing::AssertionResult raised = raises(ErrorKind::Device, words, call);
  return raised ? was_rejected(words) : raised;
}

TEST_F(StandIn, RunsBarriersSharedMemoryShufflesAndAtomics) {
  const auto module = load(R"(
    extern "C" __global__ void total(int* x) {
      __shared__ int of_warps[4];
      int sum = x[1 + blockIdx.x * blockDim.x + threadIdx.x];
      for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
      if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
      __syncthreads();
      if (threadIdx.x < 4) atomicAdd(x, of_warps[threadIdx.x]);
    }
    template <bool kWaits> __device__ void mirror(int* x) {
      extern __shared__ int copy[];
      const int i = threadIdx.y * blockDim.x + threadIdx.x;
      copy[i] = x[i];
      if (kWaits) __syncthreads();
      x[i] = copy[5 - i];
    }
    extern "C" __global__ void reverse(int* x) { mirror<true>(x); }
    extern "C" __global__ void reverse_with_a_race(int* x) { mirror<false>(x); })");
  std::vector<int> numbers(385);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Storage summed = upload(numbers);
  launch(module->kernel("total"), {.grid = {3, 1, 1}, .block = {128, 1, 1}}, summed);
  EXPECT_EQ(download<int>(summed)[0], 384 * 385 / 2);

  const device::LaunchShape shape = {.block = {3, 2, 1}, .dynamic_shared_bytes = 24};
  const Storage x = upload<int>({1, 2, 3, 4, 5, 6});
  launch(module->kernel("reverse"), shape, x);
  EXPECT_EQ(download<int>(x), (std::vector{6, 5, 4, 3, 2, 1}));
  launch(module->kernel("reverse_with_a_race"), shape, x);
  EXPECT_EQ(download<int>(x), (std::vector{-1, -1, -1, 4, 5, 6}));
}

TEST_F(StandIn, RejectsAMissingContext) {
  DevicePointer memory = 0;
  EXPECT_TRUE(is_rejected("no context", [&] { call("test", api().allocate, &memory, 4); }));
  const auto queue = gpu(0).make_queue();
  const ContextScope other(gpu(1).context());
  EXPECT_TRUE(is_rejected("another context", [&] {
    other.call(api().synchronize_stream, reinterpret_cast<Handle>(queue->handle()));
  }));
}

TEST_F(StandIn, RejectsFreedAndForeignMemory) {
  const auto module = load(kAddOne);
  const auto queue = gpu().make_queue();
  const auto add_one = [&](Bits pointer) {
    queue->launch(module->kernel("add_one"), {},
                  std::array{device::KernelArgument{.bits = pointer, .bytes = 8}});
  };
  const DevicePointer freed = gpu().allocate(4)->handle();
  EXPECT_TRUE(is_rejected("freed memory", [&] { add_one(freed); }));
  EXPECT_TRUE(is_rejected("freed", [&] { ContextScope(gpu().context()).call(api().free, freed); }));
  EXPECT_TRUE(is_rejected("another device", [&] { add_one(gpu(1).allocate(4)->handle()); }));
  std::array<std::byte, 8> host = {};
  EXPECT_TRUE(is_rejected("not device memory", [&] { add_one(reinterpret_cast<Bits>(&host)); }));
  EXPECT_TRUE(is_rejected("past the end",
                          [&] { queue->upload({gpu().allocate(4).get()}, host.data(), 8); }));
}

// frit checks sizes before it launches, so this calls the driver itself.
TEST_F(StandIn, RejectsABadLaunchSize) {
  const auto memory = gpu().allocate(4096);
  const ContextScope scope(gpu().context());
  Handle module = nullptr;
  Handle kernel = nullptr;
  scope.call(api().load_module, &module, gpu().compile(kAddOne, /*fast_math=*/false).c_str());
  scope.call(api().find_kernel, &kernel, module, "add_one");
  DevicePointer x = memory->handle();
  void* parameter = &x;
  const auto add_one = [&](unsigned grid_y, unsigned block_x, unsigned shared_bytes) {
    scope.call(api().launch, kernel, 1, grid_y, 1, block_x, 1, 1, shared_bytes, nullptr, &parameter,
               nullptr);
  };
  add_one(2, 64, 48 << 10);
  EXPECT_TRUE(is_rejected("grid size", [&] { add_one(0, 1, 0); }));
  EXPECT_TRUE(is_rejected("grid size", [&] { add_one(65536, 1, 0); }));
  EXPECT_TRUE(is_rejected("block size", [&] { add_one(1, 1025, 0); }));
  EXPECT_TRUE(is_rejected("launch bounds", [&] { add_one(1, 65, 0); }));
  EXPECT_TRUE(is_rejected("shared memory", [&] { add_one(1, 1, 49 << 10); }));
  EXPECT_TRUE(is_rejected("no wait", [&] { scope.call(api().unload_module, module); }));
}

TEST_F(StandIn, RejectsAMissingWaitBetweenStreams) {
  const auto first = gpu().make_queue();
  const auto second = gpu().make_queue();
  const auto x = gpu().allocate(4);
  const auto y = gpu().allocate(4);
  const auto read_x = [&] { second->copy({y.get()}, {x.get()}, 4); };
  const auto write_x = [&] { first->upload({x.get()}, std::array<std::byte, 4>{}.data(), 4); };

  const auto too_early = first->record();
  write_x();
  second->wait_for(*too_early);
  EXPECT_TRUE(is_rejected("no wait", read_x));
  second->wait_for(*first->record());
  read_x();

  EXPECT_TRUE(is_rejected("no wait", write_x));
  EXPECT_TRUE(
      is_rejected("no wait", [&] { ContextScope(gpu().context()).call(api().free, x->handle()); }));
  second->synchronize();
  write_x();
}

TEST_F(StandIn, FinishesCopiesWithPinnedMemoryOnlyAtAWait) {
  const auto x = gpu().allocate(1);
  const ContextScope scope(gpu().context());
  void* pinned = nullptr;
  scope.call(api().allocate_pinned, &pinned, 1, 0);
  char& byte = *static_cast<char*>(pinned) = 1;
  scope.call(api().upload, x->handle(), pinned, 1, nullptr);
  byte = 2;
  EXPECT_TRUE(is_rejected("no wait", [&] { scope.call(api().synchronize_stream, nullptr); }));
  scope.call(api().download, pinned, x->handle(), 1, nullptr);
  EXPECT_EQ(byte, 2);
  scope.call(api().synchronize_stream, nullptr);
  EXPECT_EQ(byte, 1);
  scope.call(api().free_pinned, pinned);
}

TEST_F(StandIn, RejectsACubinForAnotherArchitecture) {
  EXPECT_TRUE(is_rejected("another architecture",
                          [] { gpu(1).load(gpu(0).compile(kAddOne, /*fast_math=*/false)); }));
}

}  // namespace
}  // namespace frit::cuda
