#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "backends/opencl/discover.h"
#include "device/allocation.h"
#include "raises.h"

namespace frit::opencl {
namespace {

using device::current_queue;
using device::DeviceView;
using device::KernelArgument;

constexpr std::string_view kSource = R"(
kernel void add(global int* x, int amount) { x[get_global_id(0)] += amount; }
kernel void round_each(global float* x) {
  x[0] = x[0] * x[1] + x[2];
  x[3] = x[3] / 3.0f;
  x[4] = sqrt(x[4]);
})";

class OpenCl : public testing::Test {
 public:
  void SetUp() override {
    const device::Discovery found = discover();
    ASSERT_FALSE(found.drivers.empty()) << found.problem;
    driver = found.drivers[0];
  }

  template <class T>
  Storage upload(const std::vector<T>& values) const {
    const Storage host = Storage::allocate(values.size() * sizeof(T));
    std::memcpy(host.data(), values.data(), host.buffer->bytes());
    return device::to_device(host, host.buffer->bytes(), *driver);
  }

  template <class T>
  static std::vector<T> download(const Storage& stored) {
    const Storage host = device::to_host(stored, stored.buffer->bytes());
    const auto* first = reinterpret_cast<const T*>(host.data());
    return {first, first + (host.buffer->bytes() / sizeof(T))};
  }

  const device::Memory* use(const Storage& stored) const {
    return &stored.buffer->allocation()->use_on(current_queue(*driver));
  }

  void add(const device::Kernel& kernel, const Storage& x, int amount) const {
    const std::array<KernelArgument, 2> arguments = {
        {{.memory = use(x)}, {.bits = to_bits(amount), .bytes = 4}}};
    current_queue(*driver)->launch(kernel, {.grid = {x.buffer->bytes() / 4, 1, 1}}, arguments);
  }

  std::unique_ptr<device::Module> load() const {
    return driver->load(driver->compile(kSource, /*fast_math=*/false));
  }

  device::Driver* driver = nullptr;
};

TEST_F(OpenCl, CopiesSmallAndLargeArrays) {
  for (const int count : {1, 1 << 18}) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 7);
    EXPECT_EQ(download<int>(upload(values)), values);
  }
}

TEST_F(OpenCl, RoundsAsTheHostDoes) {
  if (!driver->info().is_exact) GTEST_SKIP() << "the device does not claim to";
  const float near_one = 1 + 0x1p-13F;
  const Storage x = upload<float>({near_one, near_one, -1, 0x1p-130F, 2});
  current_queue(*driver)->launch(load()->kernel("round_each"), {},
                                 std::array{KernelArgument{.memory = use(x)}});
  EXPECT_EQ(download<float>(x),
            (std::vector{0x1p-12F, near_one, -1.0F, 0x1p-130F / 3, std::sqrt(2.0F)}));
}

TEST_F(OpenCl, BuildsABinaryAgainWithItsOptions) {
  const std::string binary = driver->compile(kSource, /*fast_math=*/false);
  EXPECT_TRUE(binary.starts_with("-cl-std=CL1.2"));
  EXPECT_TRUE(raises(ErrorKind::Device, "clBuildProgram",
                     [&] { driver->load("-no-such-option " + binary); }));
}

TEST_F(OpenCl, ThreadsShareAKernelAndQueuesHandOverArrays) {
  const auto module = load();
  const std::vector<Storage> arrays = {upload<int>({0, 0}), upload<int>({0, 0})};
  const auto work = [&](int thread) {
    const std::array queues = {driver->make_queue(), driver->make_queue()};
    for (int step = 0; step < 200; ++step) {
      const device::QueueScope scope(*driver, queues[step % 2]);
      add(module->kernel("add"), arrays[thread], thread + 1);
    }
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  EXPECT_EQ(download<int>(arrays[0]), std::vector(2, 200));
  EXPECT_EQ(download<int>(arrays[1]), std::vector(2, 400));
}

TEST_F(OpenCl, GoesOnAfterErrors) {
  EXPECT_TRUE(raises(ErrorKind::Value,
                     ":2:", [&] { driver->compile("\nkernel void f() { oops; }", false); }));
  EXPECT_TRUE(raises(ErrorKind::Device, "OpenCL", [&] { driver->load("not a binary"); }));
  EXPECT_TRUE(raises(ErrorKind::Memory, driver->info().name,
                     [&] { driver->allocate(std::int64_t{1} << 50); }));
  EXPECT_EQ(download<int>(upload<int>({5})), std::vector{5});
}

TEST_F(OpenCl, AForkedChildGetsAnError) {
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

struct Layout {
  Shape shape;  // batch, batch, rows, columns
  Dims strides;
  std::int64_t offset = 0;

  std::int64_t at(std::int64_t member, std::int64_t row, std::int64_t column) const {
    return offset + (member / shape[1] * strides[0]) + (member % shape[1] * strides[1]) +
           (row * strides[2]) + (column * strides[3]);
  }
};

std::vector<float> host_product(const std::vector<float>& values, const Layout& x,
                                const Layout& y) {
  const std::int64_t rows = x.shape[2];
  const std::int64_t columns = y.shape[3];
  std::vector<float> product(x.shape[0] * x.shape[1] * rows * columns);
  for (std::int64_t i = 0; i < std::ssize(product); ++i) {
    const std::int64_t member = i / (rows * columns);
    for (std::int64_t k = 0; k < x.shape[3]; ++k)
      product[i] +=
          values[x.at(member, i / columns % rows, k)] * values[y.at(member, k, i % columns)];
  }
  return product;
}

// One test for every layout, since CLBlast takes seconds to compile its kernels in each process.
TEST_F(OpenCl, MultipliesMatricesOfAnyLayout) {
  std::vector<float> values(400);
  for (int i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>((i * i % 17) - 8);
  const Storage stored = upload(values);
  const auto view = [&](const Layout& layout) {
    return DeviceView{.address = {.memory = use(stored), .offset = layout.offset * 4},
                      .type = {.dtype = DType::Float32, .shape = layout.shape},
                      .strides = layout.strides};
  };
  const std::vector<std::pair<Layout, Layout>> cases = {
      // Rows with gaps, times a transpose.
      {{{1, 1, 3, 4}, {0, 0, 6, 1}, 5}, {{1, 1, 4, 5}, {0, 0, 1, 4}, 30}},
      // Reversed and strided, so that it has to be packed.
      {{{1, 1, 3, 4}, {0, 0, -20, 2}, 90}, {{1, 1, 4, 5}, {0, 0, 1, 7}}},
      // A batch that is not evenly spaced, times one matrix.
      {{{2, 3, 3, 4}, {12, 24, 4, 1}}, {{2, 3, 4, 2}, {0, 0, 1, 4}, 3}},
      // An empty sum.
      {{{1, 2, 3, 0}, {0, 0, 0, 1}}, {{1, 2, 0, 2}, {0, 0, 2, 1}}}};
  for (const auto& [x, y] : cases) {
    const std::vector<float> expected = host_product(values, x, y);
    const Storage result = upload(std::vector<float>(expected.size(), NAN));
    ASSERT_TRUE(current_queue(*driver)->run_library(
        graph::library_operation(graph::Routine::MatrixProduct, {}), std::array{view(x), view(y)},
        std::array{device::Address{.memory = use(result)}}));
    EXPECT_EQ(download<float>(result), expected);
  }
}

}  // namespace
}  // namespace frit::opencl
