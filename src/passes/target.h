#pragma once

#include <cstdint>

namespace frit::compiler {

/// What the compiler needs to know about a device. It changes speed, never results.
struct Target {
  /// How many tasks the device runs at once.
  int workers = 1;
  /// The work, in scalar operations, from which a nest is worth a parallel launch of its own.
  double parallel_work = 0;
  /// Whether nests are arranged for one core's cache and vector loads: see pack_operands.h and
  /// strips.h.
  bool arranges_for_caches = false;
  /// The width of a vector register and how many there are, or 0 where threads take the place of
  /// vectors.
  int vector_bytes = 0;
  int vector_registers = 0;
  /// Whether the user has allowed reassociation and contraction.
  bool fast_math = false;
  /// Whether the back end takes a Reduce that `joins_chunks`, so that a long reduction can be cut
  /// into thousands of chunks.
  bool joins_chunks = false;
  /// Whether sorts and running totals must become kernels, because the device has no routine for
  /// them.
  bool expands_sequence_routines = false;
};

}  // namespace frit::compiler
