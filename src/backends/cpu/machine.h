#pragma once

#include <string>

namespace frit::cpu {

/// A processor to generate code for, in LLVM's words.
struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;
  int vector_bytes = 16;

  /// Whether a vector's load or store can leave lanes out at no cost.
  bool has_masks() const {
    return vector_bytes == 64 && features.find("+avx512bw") != std::string::npos;
  }
  int vector_registers() const { return triple.starts_with("x86") && vector_bytes < 64 ? 16 : 32; }
};

/// This computer, with vectors of the given width.
Machine host_machine(int vector_bytes);

}  // namespace frit::cpu
