#pragma once

#include <cstdint>
#include <vector>

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::cpu {

/// Unit u of a nest stays within the bytes from `low + u * stride` up to `high + u * stride`.
struct Footprint {
  /// The buffer's place in the task's table.
  std::size_t buffer = 0;
  bool is_written = false;
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t stride = 0;
};

/// What a sweep needs to know about a nest, to run part of it before the nests ahead have finished.
struct SweptNest {
  std::int64_t units = 1;
  std::int64_t shares = 1;
  bool is_further_piece = false;
  /// Unit u lies at `start + u * step` on the way through the arrays, which runs from 0 to 1.
  double start = 0;
  double step = 1;
  std::vector<std::int64_t> buffer_bytes;
  std::vector<Footprint> footprints;
};

/// The most buffers in one sweep.
inline constexpr std::size_t kMaxSweptBuffers = 64;

/// The nests that are worth sweeping: neighbours that pass over large arrays.
std::vector<loops::Id> swept_steps(const compiler::Plan& plan);

/// Whether the step can run while nests wait in a sweep. A sweep notes the addresses of its nests'
/// buffers, so it goes on past a swap of addresses.
bool lets_sweep_go_on(const compiler::Plan& plan, loops::Id step);

/// Whether one sweep can take several steps of the loop.
bool is_swept_across_steps(const compiler::Plan& plan, loops::Id loop);

/// One for each of the `swept_steps`.
std::vector<SweptNest> swept_nests(const compiler::Plan& plan, const compiler::Target& target);

}  // namespace frit::cpu
