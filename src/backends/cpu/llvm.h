#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "backends/cpu/machine.h"

namespace frit::cpu {

/// A source that starts with it gets the passes that loops over single elements need.
inline constexpr std::string_view kScalarLoopsLine = "; has loops over single elements\n";

enum class Product : std::uint8_t { Object, Assembly };

/// Compiles a module of LLVM IR for a machine of the host's architecture. It polls for
/// interrupts between its stages and after each function, and stops only between stages.
std::string run_llvm(std::string_view source, const Machine& machine, Product product);

std::string_view llvm_version();

}  // namespace frit::cpu
