#include "backends/gpu/kernels/spread.h"

#include <algorithm>
#include <map>

#include "base/shape_math.h"

namespace frit::gpu {
namespace {

// With no more shared memory than this for each thread, a compute unit still holds all that it can.
constexpr std::int64_t kRowBytesPerThread = 64;
// Small blocks spread a few long loops over more of the device.
constexpr int kLoopBlockThreads = 64;
// Each takes up to 2 KB of shared memory.
constexpr std::size_t kMostTransposedLoads = 4;
constexpr int kWideBytes = 16;
constexpr int kMaxWidth = 8;
// Above this cost for a thread's runs together, arithmetic and not memory sets the pace.
constexpr double kMaxWideCost = 320;

bool reduces_in_loop(const Nest& nest, bool only_stopping_early) {
  return std::ranges::any_of(find_all(nest, Kind::Loop), [&](Id loop) {
    return (nest[loop].number == 1 || !only_stopping_early) &&
           !find_all(nest, nest.body(loop), Kind::Reduce).empty();
  });
}

bool pauses_in_open_loop(const Nest& nest) {
  return std::ranges::any_of(find_all(nest, Kind::Loop), [&](Id loop) {
    return nest[loop].number == 1 && nest[loop].poll_interval > 0;
  });
}

// Positive if more of the reductions' loads are contiguous along the reduced axis than from run to
// run, and negative if fewer are.
int row_preference(const Nest& nest, Id run_variable) {
  int preference = 0;
  for (const Id reduce : find_all(nest, Kind::Reduce)) {
    const loops::Block& body = nest.body(reduce);
    for (const Id load : find_all(nest, body, Kind::Load)) {
      const loops::Index position = position_of(nest, load);
      const std::int64_t across = std::abs(coefficient(position, run_variable));
      const bool is_contiguous = std::abs(coefficient(position, body.variables.back())) == 1;
      // What all the runs read alike is one transaction either way, but each chunk has its own.
      const bool differs = across != 0 || !nest[reduce].operands.empty();
      preference += across == 1 ? -1 : is_contiguous && differs ? 1 : 0;
    }
  }
  return preference;
}

Spread ideal_teams(const Nest& nest, const Room& room) {
  const std::vector<Id> maps = maps_of(nest);
  const std::int64_t useful = std::min<std::int64_t>(useful_threads(nest), room.block_threads);
  if (maps.empty() || useful == 1) return {.team = static_cast<int>(useful)};
  const Id run_variable = variable_of(nest, maps.back());
  const int preference = row_preference(nest, run_variable);
  std::int64_t team = power_of_two_above(divide_rounding_up(room.threads, room.runs));
  if (preference > 0) team = std::max<std::int64_t>(team, kWarpThreads);
  if (preference < 0) {
    const std::int64_t neighbours = std::min(
        kSectorThreads, power_of_two_above(std::min(nest.extent(run_variable), room.runs)));
    team = std::min(team, std::max<std::int64_t>(room.block_threads / neighbours, 1));
  }
  const std::int64_t for_rows = std::min<std::int64_t>(
      power_of_two_above(row_bytes(nest) / kRowBytesPerThread), room.block_threads);
  return {.team = static_cast<int>(std::max(std::min(team, useful), for_rows)),
          .is_interleaved = preference < 0};
}

bool is_plain(const Nest& nest, Id access) {
  const loops::Statement& statement = nest[access];
  return statement.kind == Kind::Load ||
         (statement.kind == Kind::Store && statement.operands.size() == 2 && !nest.is_ordered &&
          statement.combines[0] == graph::Combine::Replace);
}

bool is_contiguous(const Nest& nest, Id access, const std::vector<Id>& maps, int width) {
  const loops::Index position = position_of(nest, access);
  const Id innermost = variable_of(nest, maps.back());
  const auto keeps_alignment = [&](const loops::Index::Term& term) {
    const auto is_its_map = [&](Id map) { return variable_of(nest, map) == term.value; };
    return term.value == innermost ||
           (term.coefficient % width == 0 && std::ranges::any_of(maps, is_its_map));
  };
  return coefficient(position, innermost) == 1 && position.constant % width == 0 &&
         std::ranges::all_of(position.terms, keeps_alignment);
}

// Of all the Loads or all the Stores of one buffer.
std::optional<StagedRows> as_rows(const Nest& nest, const std::vector<Id>& accesses) {
  const std::vector<Id> variables = map_variables(nest);
  const loops::Statement& first = nest[accesses[0]];
  const std::int64_t stride = coefficient(position_of(nest, accesses[0]), variables.back());
  loops::Range reach{.low = loops::Range().high, .high = 0};
  for (const Id access : accesses) {
    const loops::Index position = position_of(nest, access);
    if (row_width(nest, position, variables) != stride ||
        position.terms.size() != variables.size() || nest[access].dtype != first.dtype ||
        !is_plain(nest, access)) {
      return std::nullopt;
    }
    reach = {std::min(reach.low, position.constant), std::max(reach.high, position.constant)};
  }
  const std::int64_t length = reach.high - reach.low + 1;
  const std::int64_t count = std::ssize(accesses);
  const bool is_dense = first.kind == Kind::Store ? count == stride : 2 * count > stride;
  if (stride < 2 || length > stride || !is_dense) return std::nullopt;
  return StagedRows{accesses, reach.low, stride, length};
}

}  // namespace

int choose_block_threads(const Nest& nest, const Room& room) {
  const int team = ideal_teams(nest, room).team;
  if (maps_of(nest).empty()) return team;
  if (nest.is_ordered || find_all(nest, Kind::Loop).empty()) return room.block_threads;
  const bool is_one_team = team >= kSectorThreads && reduces_in_loop(nest, false);
  const int threads = std::max(team, is_one_team ? kWarpThreads : kLoopBlockThreads);
  return std::min(threads, room.block_threads);
}

Spread choose_teams(const Nest& nest, const Room& room) {
  if (maps_of(nest).empty()) return {.team = room.block_threads};
  Spread ideal = ideal_teams(nest, room);
  // Teams that share a block share its barriers, so their loops must take the same steps.
  if (reduces_in_loop(nest, /*only_stopping_early=*/true) ||
      (ideal.team > 1 && pauses_in_open_loop(nest))) {
    return {.team = 4 * ideal.team >= room.block_threads ? room.block_threads : 1};
  }
  return ideal;
}

std::vector<StagedRows> choose_staged_rows(const Nest& nest, std::int64_t bytes_per_thread) {
  // A loop's steps outweigh its loads.
  if (maps_of(nest).empty() || nest.is_ordered || !find_all(nest, Kind::Loop).empty()) return {};
  std::map<std::pair<Kind, loops::BufferId>, std::vector<Id>> by_buffer;
  for (const Id id : nest.blocks[innermost_block(nest)].statements) {
    if (nest[id].kind == Kind::Load || nest[id].kind == Kind::Store)
      by_buffer[{nest[id].kind, nest[id].buffer}].push_back(id);
  }
  std::vector<StagedRows> staged;
  for (const auto& [buffer, accesses] : by_buffer) {
    if (std::optional<StagedRows> rows = as_rows(nest, accesses))
      staged.push_back(*std::move(rows));
    if (gpu::bytes_per_thread(nest, staged) > bytes_per_thread) staged.pop_back();
  }
  return staged;
}

std::int64_t bytes_per_thread(const Nest& nest, const std::vector<StagedRows>& staged) {
  std::int64_t bytes = 0;
  for (const StagedRows& rows : staged)
    bytes += rows.pitch() * item_size(nest[rows.accesses[0]].dtype);
  return bytes;
}

std::optional<std::size_t> choose_tiled_map(const Nest& nest) {
  const std::vector<Id> maps = maps_of(nest);
  if (maps.size() < 2 || nest.is_ordered) return std::nullopt;
  const Id innermost = variable_of(nest, maps.back());
  if (nest.extent(innermost) < kTileColumns) return std::nullopt;
  for (const Id id : nest.body(maps.back()).statements) {
    if (nest[id].kind != Kind::Load && nest[id].kind != Kind::Store) continue;
    const loops::Index position = position_of(nest, id);
    if (std::abs(coefficient(position, innermost)) < kSectorThreads) continue;
    for (std::size_t i = 0; i + 1 < maps.size(); ++i) {
      const Id variable = variable_of(nest, maps[i]);
      if (std::abs(coefficient(position, variable)) == 1 && nest.extent(variable) >= kTileRows)
        return i;
    }
  }
  return std::nullopt;
}

std::vector<Id> transposed_loads(const Nest& nest, std::size_t tiled_map) {
  const std::vector<Id> variables = map_variables(nest);
  const auto is_variable = [&](const loops::Index::Term& term) {
    return std::ranges::count(variables, term.value) > 0;
  };
  std::vector<Id> loads;
  for (const Id id : nest.blocks[innermost_block(nest)].statements) {
    if (nest[id].kind != Kind::Load || loads.size() == kMostTransposedLoads) continue;
    const loops::Index position = position_of(nest, id);
    if (std::abs(coefficient(position, variables[tiled_map])) == 1 &&
        std::abs(coefficient(position, variables.back())) >= kSectorThreads &&
        std::ranges::all_of(position.terms, is_variable)) {
      loads.push_back(id);
    }
  }
  return loads;
}

int choose_width(const Nest& nest) {
  const std::vector<Id> maps = maps_of(nest);
  if (maps.empty()) return 1;
  const loops::Block& body = nest.body(maps.back());
  int widest = 0;
  for (const Id id : body.statements) {
    if (has_body(nest[id].kind)) return 1;
    const bool is_access = nest[id].kind == Kind::Load || nest[id].kind == Kind::Store;
    if (is_access && is_wide(nest, id, 2)) widest = std::max(widest, item_size(nest[id].dtype));
  }
  if (widest == 0) return 1;
  const std::int64_t row = maps.size() > 1 ? nest.extent(variable_of(nest, maps.back())) : 0;
  int width = std::min(kWideBytes / widest, kMaxWidth);
  while (width > 1 && (row % width != 0 || width * cost_of(nest, body) > kMaxWideCost)) width /= 2;
  return width;
}

bool is_wide(const Nest& nest, Id access, int width) {
  return is_plain(nest, access) && width > 1 && is_contiguous(nest, access, maps_of(nest), width);
}

}  // namespace frit::gpu
