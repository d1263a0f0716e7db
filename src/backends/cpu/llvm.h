#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "backends/cpu/machine.h"

namespace frit::cpu {

enum class Product : std::uint8_t { Object, Assembly };

/// Compiles a module of LLVM IR for a machine of the host's architecture. It polls for
/// interrupts between its stages and after each function, and stops only between stages.
std::string run_llvm(std::string_view source, const Machine& machine, Product product);

std::string_view llvm_version();

}  // namespace frit::cpu
