#include "backends/gpu/kernels/grid_kernel.h"

#include <algorithm>

#include "backends/gpu/kernels/nest_writer.h"

namespace frit::gpu {
namespace {

using compiler::Kernel;

// Beyond this, blocks take several turns. The blocks of all the pieces can be counted in 31 bits.
constexpr std::int64_t kMaxBlocks = 1 << 21;
// Each thread of a kernel that runs in strips takes memory for its state, so it fills the device
// only this many times.
constexpr std::int64_t kWavesInStrips = 2;
// A block has to make this many updates for each bin to pay for clearing and merging them.
constexpr std::int64_t kUpdatesPerBin = 4;

// Staged rows may take this part of a block's shared memory before blocks get smaller, so that
// several blocks fit in a compute unit.
constexpr std::int64_t kStagedShareDivisor = 2;

Room room_for(const Nest& nest, const Settings& settings, int block_threads) {
  return {.runs = std::max<std::int64_t>(runs_of(nest), 1),
          .block_threads = block_threads,
          .threads = resident_threads(settings)};
}

std::int64_t most_blocks(const KernelWriter& kernel) {
  if (kernel.strips() == nullptr) return kMaxBlocks;
  return kWavesInStrips * resident_threads(kernel.module().settings()) / kernel.threads();
}

Spread spread_of(const KernelWriter& kernel, const Nest& nest) {
  Spread spread = choose_teams(nest, room_for(nest, kernel.module().settings(), kernel.threads()));
  if (spread.team > 1 || kernel.strips() != nullptr) return spread;
  spread.tiled_map = choose_tiled_map(nest);
  if (!spread.tiled_map) spread.width = choose_width(nest);
  return spread;
}

// A scatter whose target fits in shared memory. Each block fills bins of its own, and merges them.
class Histogram {
 public:
  Histogram(KernelWriter& kernel, const Nest& nest, Id store)
      : kernel_(kernel),
        nest_(nest),
        store_(nest[store]),
        bytes_(kernel.device_plan().buffers[store_.buffer].bytes),
        bins_(bytes_ / item_size(store_.dtype)) {}

  /// 0 if it does not pay.
  std::int64_t blocks() const {
    const Settings& settings = kernel_.module().settings();
    if (bytes_ > settings.shared_bytes) return 0;
    const std::int64_t least_runs =
        kUpdatesPerBin * std::max<std::int64_t>(bins_, kernel_.threads());
    return std::min(runs_of(nest_) / least_runs, resident_threads(settings) / kernel_.threads());
  }

  void write() {
    Arithmetic arithmetic = kernel_.arithmetic();
    const graph::Combine combine = store_.combines[0];
    const DType dtype = store_.dtype;
    // Adding -0 changes nothing, where adding +0 would change a -0.
    const Value empty = is_float(dtype) && combine == graph::Combine::Add
                            ? arithmetic.constant(dtype, encode(dtype, -0.0))
                            : arithmetic.identity(combine, dtype);
    const Place bins = kernel_.shared_array(bytes_);
    kernel_.for_each_position(bins_,
                              [&](const Value& bin) { kernel_.store(bins, bin.text, empty); });
    kernel_.barrier(Space::Shared);
    kernel_.move(store_.buffer, bins);
    write_nest(kernel_, nest_, spread_of(kernel_, nest_), {"block", "blocks"});
    kernel_.barrier(Space::Shared);
    kernel_.for_each_position(bins_, [&](const Value& bin) {
      const DType raw = integer_dtype(item_size(dtype), /*with_sign=*/false);
      const Value total = kernel_.load(bins, dtype, bin.text);
      kernel_.code().when(
          concat(arithmetic.bitcast(total, raw), " != ", arithmetic.bitcast(empty, raw)), [&] {
            kernel_.combine_atomically(kernel_.home(store_.buffer, true), bin.text, combine, total);
          });
    });
  }

 private:
  KernelWriter& kernel_;
  const Nest& nest_;
  const loops::Statement& store_;
  std::int64_t bytes_;
  std::int64_t bins_;
};

// These return the number of blocks.

std::int64_t write_alone(KernelWriter& kernel, const Nest& nest) {
  const std::vector<Id> stores = find_all(nest, Kind::Store);
  if (nest.is_ordered && !stores.empty()) {
    if (Histogram histogram(kernel, nest, stores[0]); histogram.blocks() > 0) {
      histogram.write();
      return histogram.blocks();
    }
  }
  Spread spread = spread_of(kernel, nest);
  if (spread.tiled_map && kernel.threads() == kTileRows * kTileColumns)
    spread.transposed = transposed_loads(nest, *spread.tiled_map);
  if (spread.team == 1 && !spread.tiled_map) {
    spread.staged =
        choose_staged_rows(nest, kernel.module().settings().shared_bytes / kernel.threads());
    if (!spread.staged.empty()) spread.width = 1;
  }
  const std::int64_t needed = blocks_needed(nest, spread, kernel.threads());
  write_nest(kernel, nest, spread, {"block", needed > most_blocks(kernel) ? "blocks" : ""});
  return std::min(needed, most_blocks(kernel));
}

std::int64_t write_side_by_side(KernelWriter& kernel, std::span<const Kernel* const> pieces) {
  Code& code = kernel.code();
  std::int64_t blocks = 0;
  std::string first = "0";
  for (const Kernel* piece : pieces) {
    const Nest& nest = piece->nest;
    const Spread spread = spread_of(kernel, nest);
    const std::int64_t needed = blocks_needed(nest, spread, kernel.threads());
    blocks += std::min(needed, most_blocks(kernel));
    const Value end = kernel.count(blocks, DType::Int32);
    code.when(concat("block < ", end), [&] {
      write_nest(kernel, nest, spread,
                 {code.define(DType::Int32, "block - ", first).text,
                  needed > most_blocks(kernel) ? concat(most_blocks(kernel)) : ""});
      code.line("return;");
    });
    first = end.text;
  }
  return blocks;
}

// Smaller blocks leave room for staged rows, or spread a few teams over more of the device.
int shrink_blocks(const Nest& nest, const Settings& settings, int threads) {
  const std::int64_t staged =
      bytes_per_thread(nest, choose_staged_rows(nest, settings.shared_bytes / kWarpThreads));
  const Spread teams = choose_teams(nest, room_for(nest, settings, threads));
  const auto is_too_large = [&] {
    if (teams.team == 1) return kStagedShareDivisor * threads * staged > settings.shared_bytes;
    return !teams.is_interleaved && teams.team < threads &&
           blocks_needed(nest, teams, threads) < settings.compute_units;
  };
  while (threads > kWarpThreads && is_too_large()) threads /= 2;
  return threads;
}

}  // namespace

Launch write_grid_kernel(const Destination& destination, const compiler::Plan& plan,
                         compiler::Steps steps) {
  std::vector<const Kernel*> pieces;
  for (const Id step : steps) {
    if (const Kernel* piece = plan.kernel(step)) pieces.push_back(piece);
  }
  const Settings& settings = destination.module.settings();
  int threads = 1;
  for (const Kernel* piece : pieces) {
    const Room room = room_for(piece->nest, settings, settings.block_threads);
    threads = std::max(threads, choose_block_threads(piece->nest, room));
  }
  if (pieces.size() == 1) threads = shrink_blocks(pieces[0]->nest, settings, threads);
  KernelWriter kernel(destination, threads);
  if (pieces.size() > 1) return kernel.finish(write_side_by_side(kernel, pieces));
  Launch launch = kernel.finish(write_alone(kernel, pieces[0]->nest));
  launch.copies = pieces[0]->copies;
  return launch;
}

}  // namespace frit::gpu
