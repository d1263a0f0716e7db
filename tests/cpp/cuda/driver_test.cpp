#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <thread>

#include "backends/cuda/foreign.h"
#include "cuda/on_stand_in.h"

namespace frit::cuda {
namespace {

using CudaDriver = OnStandIn;

constexpr std::string_view kAddOne =
    R"(extern "C" __global__ void add_one(int* x) { x[threadIdx.x] += 1; })";

TEST_F(CudaDriver, CompilesForEachDeviceAndRestoresTheCallersContext) {
  const ContextScope callers(gpu(1).context());
  for (const int index : {0, 1}) {
    const Storage x = upload<int>({index, 7}, index);
    launch(load(kAddOne, index)->kernel("add_one"), {.block = {2, 1, 1}}, x);
    EXPECT_EQ(download<int>(x), (std::vector{index + 1, 8}));
  }
  Handle current = nullptr;
  callers.call(Function<Status(Handle*)>(api().library, "cuCtxGetCurrent"), &current);
  EXPECT_EQ(current, gpu(1).context().handle());
}

TEST_F(CudaDriver, DoesNotContract) {
  const float near_one = 1 + 0x1p-13F;
  const Storage x = upload<float>({near_one, near_one, -1});
  const auto module = load(R"(extern "C" __global__ void f(float* x) { *x = *x * x[1] + x[2]; })");
  launch(module->kernel("f"), {}, x);
  EXPECT_EQ(download<float>(x)[0], 0x1p-12F);
}

TEST_F(CudaDriver, ThreadsShareAKernelAndStreamsHandOverArrays) {
  const auto module = load(kAddOne);
  const std::array arrays = {upload<int>({0}), upload<int>({100})};
  const auto work = [&](int thread) {
    const std::array queues = {gpu().make_queue(), gpu().make_queue()};
    for (int step = 0; step < 50; ++step) {
      const device::QueueScope scope(gpu(), queues[step % 2]);
      launch(module->kernel("add_one"), {}, arrays[thread]);
      upload<int>({step});  // The pool hands this block from stream to stream.
    }
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  EXPECT_EQ(download<int>(arrays[0]), std::vector{50});
  EXPECT_EQ(download<int>(arrays[1]), std::vector{150});
}

CallCounter count_waits() {
  return CallCounter({"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize"});
}

TEST_F(CudaDriver, SmallArraysComeAndGoWithoutAllocationsOrWaits) {
  const CallCounter waits = count_waits();
  const CallCounter allocations({"cuMemAlloc_v2", "cuMemFree_v2"});
  const CallCounter freed_pieces({"cuMemFreeAsync"});
  const auto other = gpu().make_queue();
  std::vector<Storage> arrays(5000);
  for (int i = 0; i < std::ssize(arrays); ++i) arrays[i] = upload<int>({i});
  arrays[0].buffer->allocation()->use_on(other);
  const Storage kept = arrays[4321];
  arrays.clear();
  EXPECT_EQ(waits.count(), 0);
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_GT(freed_pieces.count(), 3000);
  EXPECT_EQ(download<int>(kept), std::vector{4321});
}

TEST_F(CudaDriver, LentMemoryIsReusedAfterEveryStreamWithoutAWait) {
  const auto module = load(kAddOne);
  const auto consumer = gpu().make_queue();
  const Storage x = upload<int>({1});
  device::Allocation& allocation = *x.buffer->allocation();
  const auto own = device::current_queue(gpu());
  consumer->wait_for(*own->record());
  consumer->launch(module->kernel("add_one"), {},
                   std::array{device::KernelArgument{.memory = &allocation.use_on(own)}});
  const CallCounter waits = count_waits();
  follow_all_streams(allocation);
  launch(module->kernel("add_one"), {}, x);
  EXPECT_EQ(waits.count(), 0);
  EXPECT_EQ(download<int>(x), std::vector{3});
}

// The stand-in delivers a download to pinned memory only at a wait, and rejects a change to the
// source of an upload before one.
TEST_F(CudaDriver, LargeCopiesGoThroughPinnedChunks) {
  std::vector<int> values((7 << 18) + 5);
  std::iota(values.begin(), values.end(), 0);
  const device::QueueScope scope(gpu(), gpu().make_queue());
  const CallCounter pinned({"cuMemHostAlloc"});
  const CallCounter transfers({"cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"});
  const CallCounter waits = count_waits();
  const Storage stored = upload(values);
  EXPECT_EQ(waits.count(), 2);
  EXPECT_TRUE(download<int>(stored) == values);
  EXPECT_EQ(transfers.count(), 8);
  EXPECT_EQ(pinned.count(), 2);
}

TEST_F(CudaDriver, AnEventHappens) {
  const Storage x = upload<int>({1});
  const auto event = device::current_queue(gpu())->record();
  EXPECT_FALSE(event->has_happened());
  event->wait();
  EXPECT_TRUE(event->has_happened());
}

TEST_F(CudaDriver, ChecksLaunchSizesAndAsksForLargeSharedMemory) {
  const auto module = load(kAddOne);
  const Storage x = upload<int>({1});
  const auto is_refused = [&](const std::string& words, const device::LaunchShape& shape) {
    return raises(ErrorKind::Value, words, [&] { launch(module->kernel("add_one"), shape, x); });
  };
  EXPECT_TRUE(is_refused("the grid", {.grid = {(1LL << 32) + 1, 1, 1}}));
  EXPECT_TRUE(is_refused("the grid", {.grid = {1, 0, 1}}));
  EXPECT_TRUE(is_refused("the block", {.block = {64, 32, 1}}));
  EXPECT_TRUE(is_refused("shared memory", {.dynamic_shared_bytes = 1 << 20}));
  launch(module->kernel("add_one"), {.dynamic_shared_bytes = 60 << 10}, x);
  EXPECT_EQ(download<int>(x), std::vector{2});
}

TEST_F(CudaDriver, GoesOnAfterErrors) {
  EXPECT_TRUE(
      raises(ErrorKind::Value, "kernel.cu(2)", [] { load("\n__global__ void f() { g; }"); }));
  EXPECT_TRUE(raises(ErrorKind::Value, "no kernel named g", [] { load(kAddOne)->kernel("g"); }));
  const Storage x = upload<int>({5});
  EXPECT_TRUE(raises(ErrorKind::Memory, "cuda:0",
                     [] { device::allocate_on(gpu(), gpu().info().memory_bytes); }));
  EXPECT_EQ(download<int>(x), std::vector{5});
}

TEST_F(CudaDriver, AForkedChildGetsAnError) {
  Storage x = upload<int>({5});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool is_refused = raises(ErrorKind::Device, "forked", [&] { download<int>(x); });
    x = {};
    device::clear_device_pools();
    _exit(is_refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(download<int>(x), std::vector{5});
}

// Leaves cuda:0 unusable, so it needs a process of its own.
[[noreturn]] void fail_in_kernel(const std::string& body, const std::string& status) {
  const Storage other = OnStandIn::upload<int>({5}, 1);
  bool sticks = false;
  {
    const Storage x = OnStandIn::upload<int>({5});
    const auto module = OnStandIn::load("extern \"C\" __global__ void f(int* x) {" + body + "}");
    OnStandIn::launch(module->kernel("f"), {.block = {2, 1, 1}}, x);
    sticks = raises(ErrorKind::Device, status, [&] { OnStandIn::download<int>(x); }) &&
             raises(ErrorKind::Device, "until the process restarts",
                    [] { OnStandIn::gpu().allocate(4); });
  }
  device::clear_device_pools();
  std::exit(sticks && OnStandIn::download<int>(other) == std::vector{5} ? 0 : 1);
}

TEST_F(CudaDriver, AKernelsFaultSticksToItsDeviceAlone) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const testing::ExitedWithCode survives(0);
  EXPECT_EXIT(fail_in_kernel("x[64] = 1;", "ILLEGAL_ADDRESS"), survives, "");
  EXPECT_EXIT(fail_in_kernel("*(int4*)(x + 1) = int4{};", "MISALIGNED_ADDRESS"), survives, "");
  EXPECT_EXIT(
      fail_in_kernel("if (threadIdx.x) __syncthreads();\nelse __syncthreads();", "LAUNCH_FAILED"),
      survives, "different barriers");
}

}  // namespace
}  // namespace frit::cuda
