#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scalar.h"
#include "graph/operation.h"

/// What CUDA and OpenCL have in common. Every function may be called from any thread, and raises a
/// device error, or a memory error if the device is full.
namespace frit::device {

enum class Dialect : std::uint8_t { Cuda, OpenCl };

struct DriverInfo {
  Dialect dialect = Dialect::Cuda;
  int index = 0;
  std::string name;
  bool is_gpu = true;
  std::int64_t memory_bytes = 0;
  bool has_float64 = true;
  bool has_int64_atomics = true;
  /// Whether division and square root round correctly, and denormals are kept.
  bool is_exact = true;
  int compute_units = 1;
  int max_block_threads = 256;
  std::int64_t shared_bytes = 32 << 10;
  /// With a source and its options, it determines the binary.
  std::string toolchain;
};

class Queue;

/// An allocation, freed by its destructor.
class Memory {
 public:
  virtual ~Memory() = default;
  /// A CUdeviceptr or a cl_mem.
  virtual std::uintptr_t handle() const = 0;
  /// Its bytes from `offset` on, for as long as it lives. Null if kernels take no such pointers.
  virtual std::unique_ptr<Memory> part(std::int64_t /*offset*/) const { return nullptr; }
  /// Only for what `Queue::allocate` gave: frees it after the queue's work, without waiting.
  virtual void free_after(Queue& /*queue*/) {}
};

/// A byte in device memory.
struct Address {
  const Memory* memory = nullptr;
  std::int64_t offset = 0;
};

class Event {
 public:
  virtual ~Event() = default;
  virtual bool has_happened() const = 0;
  virtual void wait() const = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  /// The largest block that it can be launched with.
  virtual int max_block_threads() const = 0;
};

/// Compiled code. Its kernels live as long as it does, and it may go while they are still queued.
class Module {
 public:
  virtual ~Module() = default;
  virtual const Kernel& kernel(const std::string& name) = 0;
};

/// A pointer to the start of `memory` if that is set, else the first `bytes` of `bits`. OpenCL has
/// no pointers into a buffer, so offsets are arguments of their own.
struct KernelArgument {
  const Memory* memory = nullptr;
  Bits bits = 0;
  int bytes = 0;
};

struct LaunchShape {
  /// In blocks, on OpenCL too.
  std::array<std::int64_t, 3> grid = {1, 1, 1};
  std::array<int, 3> block = {1, 1, 1};
  /// Beyond what the kernel declares. CUDA only.
  std::int64_t dynamic_shared_bytes = 0;
};

/// An operand of a library call. Strides count elements.
struct DeviceView {
  Address address;
  Type type;
  Dims strides;
};

/// Launches that are queued together, again and again, for less than they cost one by one.
class LaunchGraph {
 public:
  virtual ~LaunchGraph() = default;
  /// It runs after the one before. All are added before the first replay.
  virtual void add(const Kernel& kernel, const LaunchShape& shape,
                   std::span<const KernelArgument> arguments) = 0;
  virtual void replay() = 0;
};

/// Work that runs in order: a stream, or a command queue.
class Queue {
 public:
  virtual ~Queue() = default;

  /// `source` may change as soon as this returns.
  virtual void upload(Address target, const std::byte* source, std::int64_t bytes) = 0;
  /// Waits until the bytes have arrived.
  virtual void download(std::byte* target, Address source, std::int64_t bytes) = 0;
  virtual void copy(Address target, Address source, std::int64_t bytes) = 0;
  virtual void launch(const Kernel& kernel, const LaunchShape& shape,
                      std::span<const KernelArgument> arguments) = 0;
  /// As `blas::run`, with the device's own library. Returns false, having done nothing, for a call
  /// that has to run on the host instead.
  virtual bool run_library(const graph::Operation& operation, std::span<const DeviceView> operands,
                           std::span<const Address> results) = 0;

  /// A piece of a larger allocation, which work on this queue may use from now on. Null if the
  /// device cannot allocate in a queue's order.
  virtual std::unique_ptr<Memory> allocate(std::int64_t /*bytes*/) { return nullptr; }
  /// An empty graph for this queue, which outlives it. Null if the device has no graphs.
  virtual std::unique_ptr<LaunchGraph> make_graph() { return nullptr; }

  virtual std::shared_ptr<Event> record() = 0;
  /// Later work on this queue waits for an event of the same device.
  virtual void wait_for(const Event& event) = 0;
  virtual void synchronize() = 0;
  /// A CUstream or a cl_command_queue.
  virtual std::uintptr_t handle() const = 0;
};

/// One device. It is set up at its first use, and lives as long as the process.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const DriverInfo& info() const = 0;
  virtual std::unique_ptr<Memory> allocate(std::int64_t bytes) = 0;
  virtual std::shared_ptr<Queue> make_queue() = 0;
  /// Whether `Queue::run_library` is meant to take this routine.
  virtual bool has_library_for(graph::Routine routine) const = 0;

  /// With exact rounding and no contraction, unless `fast_math`. A source that does not compile
  /// raises a value error with the compiler's log.
  virtual std::string compile(std::string_view source, bool fast_math) = 0;
  virtual std::unique_ptr<Module> load(std::string_view binary) = 0;
};

/// The devices of one platform.
struct Discovery {
  std::vector<Driver*> drivers;
  /// If there are none: why, and what to install.
  std::string problem;
};

}  // namespace frit::device
