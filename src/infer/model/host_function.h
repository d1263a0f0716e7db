#pragma once

#include <memory>

#include "device/backend.h"
#include "frit/flat.h"
#include "graph/trace.h"
#include "runtime/call.h"

namespace frit::infer {

/// A function of one array, compiled once to be called millions of times on the host's memory.
/// Whatever it computes without its argument is computed now.
class HostFunction {
 public:
  /// Without a device in `options`, it runs where the arrays that it captures are.
  HostFunction(Type argument, const flat::Function& function, runtime::CompileOptions options);

  Report explain() const;
  /// Roughly how many multiply-adds in vector registers take as long as a call. It depends on the
  /// program alone, so decisions by it are the same on every machine.
  double work() const { return work_; }

 private:
  friend class HostCalls;

  graph::Nodes with_captures(const Array& argument) const;

  Type type_;
  graph::Closure closure_;
  double work_;
  std::shared_ptr<runtime::Executable> executable_;
  /// Null unless it runs as machine code on the CPU.
  const device::LoadedPlan* cpu_plan_ = nullptr;
};

/// One thread's calls of a HostFunction. On the CPU they allocate nothing.
class HostCalls {
 public:
  explicit HostCalls(const HostFunction& function);

  /// Returns false after a value error, when the results mean nothing.
  bool call(const void* argument);
  /// The error that `call` meets at this argument, or null. It is slower than `call`.
  std::shared_ptr<const Error> error_at(const void* argument) const;
  /// On the host, and valid until the next call.
  const std::byte* result(std::size_t index) const { return workspace_.outputs[index].data(); }

 private:
  graph::Nodes results_at(const void* argument) const;
  bool call_through_runtime(const void* argument);

  const HostFunction& function_;
  /// The first is a place for the argument.
  device::Arguments arguments_;
  device::Workspace workspace_;
};

}  // namespace frit::infer
