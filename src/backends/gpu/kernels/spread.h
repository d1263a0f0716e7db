#pragma once

#include <optional>
#include <vector>

#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {

inline constexpr int kWarpThreads = 32;

/// Loads or Stores by which each run covers a short row of a buffer, right after that of the run
/// before. A block's rows pass through shared memory, so that its threads use neighbouring
/// elements.
struct StagedRows {
  std::vector<Id> accesses;
  /// The position of the first row, the distance to the next, and how far the accesses reach in
  /// one.
  std::int64_t start = 0;
  std::int64_t stride = 0;
  std::int64_t length = 0;

  /// An odd distance in shared memory puts a warp's rows into different banks.
  std::int64_t pitch() const { return stride | 1; }
};

/// How a nest's runs are dealt out to threads. All the numbers are powers of two.
struct Spread {
  /// The threads that do one run together. They share out its reductions, and all do the rest.
  int team = 1;
  /// Whether neighbouring threads belong to neighbouring runs, and not to one team.
  bool is_interleaved = false;
  /// The consecutive runs that one thread does, with wide loads and stores.
  int width = 1;
  /// If set, neighbouring threads cover a tile of this Map and the innermost one.
  std::optional<std::size_t> tiled_map;
  /// Loads that the tile passes through shared memory. A block must then be one tile.
  std::vector<Id> transposed;
  std::vector<StagedRows> staged;
};

/// A tile's runs along the innermost Map, and along the other. Both ways, it has whole sectors.
inline constexpr int kTileColumns = 8;
inline constexpr int kTileRows = 32;

/// The threads that a nest may use.
struct Room {
  /// The runs that they have to do.
  std::int64_t runs = 1;
  int block_threads = 1;
  /// How many it takes to keep the hardware busy.
  std::int64_t threads = 1;
};

/// The best size of block for a kernel of this nest alone. `room` has the largest.
int choose_block_threads(const Nest& nest, const Room& room);
/// Its width is 1.
Spread choose_teams(const Nest& nest, const Room& room);

/// These are for a nest without teams. This one gives as many as fit in `bytes_per_thread`.
std::vector<StagedRows> choose_staged_rows(const Nest& nest, std::int64_t bytes_per_thread);
std::int64_t bytes_per_thread(const Nest& nest, const std::vector<StagedRows>& staged);
/// Tiles pay where it reads or writes a transpose.
std::optional<std::size_t> choose_tiled_map(const Nest& nest);
/// A few of the Loads that are contiguous along that Map, and follow the Maps alone.
std::vector<Id> transposed_loads(const Nest& nest, std::size_t tiled_map);
int choose_width(const Nest& nest);
/// Whether `width` consecutive runs make this Load or Store one aligned access.
bool is_wide(const Nest& nest, Id access, int width);

}  // namespace frit::gpu
