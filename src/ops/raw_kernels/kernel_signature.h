#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/driver.h"

/// Reading a kernel's declaration out of a user's CUDA C or OpenCL C. It follows typedefs and
/// macros without parameters, and leaves the rest of the language to the compiler.
namespace frit::ops {

struct KernelParameter {
  /// As it was written, for messages.
  std::string text;
  /// Of the number, or of the elements that it points to. None for a pointer to void or a struct.
  std::optional<DType> dtype;
  bool is_pointer = false;
  bool is_written = false;

  bool operator==(const KernelParameter& other) const = default;
};

struct KernelSignature {
  std::vector<KernelParameter> parameters;
  /// The source, in which the kernel is exported under `symbol`.
  std::string source;
  std::string symbol;
};

/// Raises a value error if there is no such kernel, or if frit could not pass one of its arguments.
KernelSignature read_signature(std::string_view text, std::string_view name,
                               device::Dialect dialect);

}  // namespace frit::ops
