#pragma once

#include <string>

namespace frit::cpu {

/// A processor to generate code for, in LLVM's words.
struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;
  int vector_bytes = 16;

  int vector_registers() const { return triple.starts_with("x86") && vector_bytes < 64 ? 16 : 32; }
};

/// This computer, with vectors of the given width.
Machine host_machine(int vector_bytes);

}  // namespace frit::cpu
