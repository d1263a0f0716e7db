#include "schedule/gpu/fuse_rows.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "loops/rewrite.h"
#include "schedule/gpu/nest_shape.h"
#include "schedule/gpu/rows_on_chip.h"

namespace frit::gpu {
namespace {

using namespace compiler;
using loops::Ids;
using loops::Index;

// These bound the kernel's code and the search.
constexpr std::size_t kMostKernels = 8;
constexpr std::size_t kMostStatements = 1500;
// A team is sized for the reductions, and would be too small for a much longer pass.
constexpr std::int64_t kMostGrowth = 4;

// A row of up to this length is written out, and stays in registers.
constexpr std::int64_t kShortRow = 16;
// Each such row takes one thread, and a compute unit needs this many.
constexpr std::int64_t kShortRowsPerUnit = 32;

// Whether its only loops are its Maps, and whole Reduces right inside the innermost.
bool has_only_row_loops(const Nest& nest) {
  if (nest.is_ordered || maps_of(nest).empty()) return false;
  std::size_t blocks = maps_of(nest).size();
  for (const Id id : nest.blocks[innermost_block(nest)].statements) {
    if (nest[id].kind != Kind::Reduce) continue;
    if (!nest[id].operands.empty() || nest[id].joins_chunks || useful_threads(nest, id) == 1)
      return false;
    ++blocks;
  }
  visit_statements(nest, nest.blocks[0].statements,
                   [&](Id id) { blocks -= has_body(nest[id].kind) ? 1 : 0; });
  return blocks == 0;
}

// For each of the outer Maps that count `rows`, how many rows a step of it is. Empty if none do.
Dims row_strides(const Nest& nest, std::int64_t rows) {
  Dims strides;
  for (const Id map : maps_of(nest)) {
    const std::int64_t extent = nest.extent(variable_of(nest, map));
    if (extent < 2 || rows % extent != 0) return {};
    strides.push_back(rows /= extent);
    if (rows == 1) return strides;
  }
  return {};
}

// Writes the kernels as one nest. A short row that has been stored is then used as it is.
class Joiner {
 public:
  Joiner(const Plan& plan, Steps steps)
      : plan_(plan), steps_(steps), rows_(runs_of(nest_of(steps[0]))) {
    visit_uses(plan, steps, [&](BufferId buffer, bool is_written) {
      if (is_written) written_[owner(buffer)];
    });
  }

  std::optional<Nest> run(IsNeeded is_needed) && {
    if (!open_rows()) return std::nullopt;
    for (const Id step : steps_) {
      uses_row_value_ = false;
      add(nest_of(step));
      if (has_failed_ || (step != steps_[0] && !uses_row_value_)) return std::nullopt;
    }
    for (const auto& [place, stored] : row_values_) {
      if (is_needed(place.first)) builder_.store(place.first, place.second, stored);
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) builder_.close_block({.kind = Kind::Map});
    return std::move(builder_).finish();
  }

 private:
  const Nest& nest_of(Id step) const { return plan_.kernel(step)->nest; }
  BufferId owner(BufferId buffer) const { return plan_.buffers[buffer].may_reuse.value_or(buffer); }

  // The kernels may count the rows with different Maps. The new nest has every division of theirs.
  bool open_rows() {
    std::set<std::int64_t, std::greater<>> strides;
    for (const Id step : steps_) {
      const Dims own = row_strides(nest_of(step), rows_);
      if (own.empty()) return false;
      strides.insert(own.begin(), own.end());
    }
    std::int64_t outer = rows_;
    for (const std::int64_t stride : strides) {
      if (outer % stride != 0) return false;
      builder_.open_block();
      variables_.push_back(builder_.variable(DType::Int64, {0, (outer / stride) - 1}));
      strides_.push_back(outer = stride);
    }
    return true;
  }

  // The counter of a Map whose step is `stride` rows, inside one whose step is `outer`.
  Index row_from(std::int64_t stride, std::int64_t outer) const {
    Index counter;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (strides_[i] >= stride && strides_[i] < outer)
        counter = counter + (Index::of(variables_[i]) * (strides_[i] / stride));
    }
    return counter;
  }

  void add(const Nest& nest) {
    const Dims strides = row_strides(nest, rows_);
    const std::vector<Id> maps = maps_of(nest);
    const std::int64_t inner = runs_of(nest) / rows_;
    for (const Id reduce : find_all(nest, Kind::Reduce)) {
      longest_ = std::max(longest_, nest.reduced_length(reduce));
      has_failed_ |= inner > 1;
    }
    has_failed_ |= inner > kShortRow && inner > kMostGrowth * longest_;
    if (has_failed_) return;

    const auto is_outside_passes = [&](Id id) {
      const auto has_it = [&](const loops::Block& block) {
        return std::ranges::count(block.statements, id) > 0;
      };
      const auto outer = std::span(maps).first(inner > kShortRow ? strides.size() : maps.size());
      return has_it(nest.blocks[0]) ||
             std::ranges::any_of(outer, [&](Id map) { return has_it(nest.body(map)); });
    };
    const auto hook = [&](loops::Rewriter& rewriter, Id id) {
      const Kind kind = nest[id].kind;
      if (kind != Kind::Load && kind != Kind::Store) return kind == Kind::Map;
      return take_access(rewriter, nest[id], id, !is_outside_passes(id));
    };
    loops::Rewriter rewriter(nest, hook, std::move(builder_));
    rewriter.copy(nest.blocks[0].statements);
    for (std::size_t i = 0; i < strides.size(); ++i) {
      rewriter[variable_of(nest, maps[i])] =
          rewriter.builder().affine(row_from(strides[i], i == 0 ? rows_ : strides[i - 1]));
      rewriter.copy(nest.body(maps[i]).statements);
    }
    (inner > kShortRow ? copy_as_pass : write_out)(rewriter, nest,
                                                   std::span(maps).subspan(strides.size()));
    builder_ = std::move(rewriter.builder());
  }

  static void copy_as_pass(loops::Rewriter& rewriter, const Nest& nest, std::span<const Id> maps) {
    rewriter.builder().open_block();
    for (const Id map : maps) {
      const Id variable = variable_of(nest, map);
      rewriter[variable] = rewriter.builder().variable(DType::Int64, nest[variable].range);
      rewriter.copy(nest.body(map).statements);
    }
    rewriter.builder().close_block({.kind = Kind::Reduce});
  }

  static void write_out(loops::Rewriter& rewriter, const Nest& nest, std::span<const Id> maps) {
    if (maps.empty()) return;
    const Id variable = variable_of(nest, maps[0]);
    for (std::int64_t value = 0; value < nest.extent(variable); ++value) {
      rewriter[variable] = rewriter.builder().number(value);
      rewriter.copy(nest.body(maps[0]).statements);
      write_out(rewriter, nest, maps.subspan(1));
    }
  }

  // Rows are independent if each has its own part of every buffer that is written.
  bool take_access(loops::Rewriter& rewriter, const loops::Statement& access, Id id,
                   bool is_in_pass) {
    const bool is_store = access.kind == Kind::Store;
    if (!written_.contains(owner(access.buffer))) return false;
    const loops::NestBuilder& builder = rewriter.builder();
    const auto place =
        place_in_row(builder.nest(), builder.index(rewriter[access.operands[0]]), variables_);
    std::optional<Type>& row = written_[owner(access.buffer)];
    const Type own{access.dtype, {place ? place->width : 0}};
    has_failed_ |=
        !place || row.value_or(own) != own ||
        (is_store && (access.operands.size() > 2 || access.combines[0] != graph::Combine::Replace));
    if (has_failed_) return false;
    row = own;
    if (place->width > kShortRow) {
      has_failed_ = !is_in_pass;
      return false;
    }
    has_failed_ = !place->within.is_constant() || (is_store && is_in_pass);
    const std::pair where(access.buffer, rewriter[access.operands[0]]);
    if (is_store) {
      row_values_[where] = rewriter[access.operands[1]];
      return true;
    }
    const auto stored = row_values_.find(where);
    if (stored == row_values_.end()) return false;
    rewriter[id] = stored->second;
    return uses_row_value_ = true;
  }

  const Plan& plan_;
  Steps steps_;
  std::int64_t rows_;
  loops::NestBuilder builder_;
  Ids variables_;
  Dims strides_;
  /// By the owners of the buffers that are written: a row of each, once it has been seen.
  std::map<BufferId, std::optional<Type>> written_;
  /// What the buffers with short rows hold by now, by position.
  std::map<std::pair<BufferId, Id>, Id> row_values_;
  std::int64_t longest_ = 0;
  bool uses_row_value_ = false;
  bool has_failed_ = false;
};

// The bytes of a buffer that a step is sure to replace, if it does not read the buffer.
double bytes_replaced(const Plan& plan, Id step, BufferId buffer) {
  bool is_read = false;
  visit_uses(plan, {&step, 1},
             [&](BufferId used, bool is_written) { is_read |= used == buffer && !is_written; });
  const Kernel* kernel = plan.kernel(step);
  if (is_read || kernel == nullptr || kernel->nest.is_ordered) return 0;
  const Nest& nest = kernel->nest;
  double bytes = 0;
  const auto count = [&](const loops::Block& block, double runs) {
    for (const Id id : block.statements) {
      const loops::Statement& store = nest[id];
      if (store.kind == Kind::Store && store.buffer == buffer && store.operands.size() == 2 &&
          store.combines[0] == graph::Combine::Replace) {
        bytes = std::max(bytes, runs * item_size(store.dtype));
      }
    }
  };
  const loops::Block& innermost = nest.blocks[innermost_block(nest)];
  const auto runs = static_cast<double>(runs_of(nest));
  count(innermost, runs);
  for (const Id id : innermost.statements) {
    if (nest[id].kind == Kind::Reduce && nest[id].operands.empty())
      count(nest.body(id), runs * nest.trips(id));
  }
  return bytes;
}

class RowFuser {
 public:
  RowFuser(Plan& plan, const GpuLimits& limits) : plan_(plan), limits_(limits) {}

  void run() && {
    fuse_in(plan_.steps(), /*is_nested=*/false);
    if (replacements_.empty()) return;
    replace_kernels(plan_, [&](Id step, Kernel kernel) -> std::vector<Kernel> {
      const auto found = replacements_.find(step);
      return found == replacements_.end() ? std::vector{std::move(kernel)}
                                          : std::move(found->second);
    });
    std::set<BufferId> used(plan_.outputs.begin(), plan_.outputs.end());
    visit_uses(plan_, plan_.steps(), [&](BufferId buffer, bool) { used.insert(buffer); });
    for (const BufferId buffer : dropped_) {
      if (!used.contains(buffer)) plan_.buffers[buffer] = {};
    }
  }

 private:
  void fuse_in(Steps steps, bool is_nested) {
    while (!steps.empty()) {
      const Kind kind = plan_.kind(steps[0]);
      if (kind == Kind::Loop || kind == Kind::If) fuse_in(plan_.body(steps[0]), true);
      steps = steps.subspan(std::max(fuse_first(steps, is_nested), count_pieces(plan_, steps)));
    }
  }

  bool may_join(Steps steps, std::size_t count) const {
    std::size_t statements = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Kernel* kernel = plan_.kernel(steps[i]);
      if (kernel == nullptr || count_pieces(plan_, steps.subspan(i)) > 1 ||
          !has_only_row_loops(kernel->nest))
        return false;
      const std::int64_t rows = runs_of(plan_.kernel(steps[0])->nest);
      const std::int64_t inner = runs_of(kernel->nest) / std::max<std::int64_t>(rows, 1);
      const bool is_written_out = inner > 1 && inner <= kShortRow;
      if (inner == 0 || (is_written_out && rows < kShortRowsPerUnit * limits_.compute_units))
        return false;
      statements += kernel->nest.statements.size() * (is_written_out ? inner : 1);
    }
    return statements <= kMostStatements;
  }

  // Returns how many steps it has joined.
  std::size_t fuse_first(Steps steps, bool is_nested) {
    std::optional<Nest> joined;
    std::size_t count = 1;
    for (; count < std::min(steps.size(), kMostKernels) && may_join(steps, count + 1); ++count) {
      std::optional<Nest> longer = Joiner(plan_, steps.first(count + 1)).run([&](BufferId buffer) {
        return is_needed(buffer, steps, count + 1, is_nested);
      });
      if (!longer) break;
      joined = std::move(longer);
    }
    const Steps members = steps.first(count);
    // Small kernels share one block's launch anyway.
    const auto is_large = [&](Id step) {
      return (is_nested ? 1 : kColdSlowdown) * block_work(plan_.kernel(step)->nest) >=
             limits_.launch_work;
    };
    if (!joined || std::ranges::none_of(members, is_large)) return 0;
    keep_rows_on_chip(*joined, plan_,
                      limits_.shared_bytes - fold_bytes(*joined, limits_.block_threads),
                      [&](BufferId buffer) { return is_needed(buffer, steps, count, is_nested); });
    visit_uses(plan_, members, [&](BufferId buffer, bool is_written) {
      if (is_written) dropped_.insert(buffer);
    });
    for (const Id step : members) replacements_[step];
    replacements_[steps[0]] = {
        {.nest = *std::move(joined),
         .description = "row by row, " + plan_.kernel(members.back())->description,
         .passes = "fuse rows"}};
    return count;
  }

  // Whether anything may read what the first `count` steps leave in a buffer.
  bool is_needed(BufferId buffer, Steps steps, std::size_t count, bool is_nested) const {
    const auto uses_in = [&](Steps some) {
      std::vector<bool> are_writes;
      visit_uses(plan_, some, [&](BufferId used, bool is_written) {
        if (used == buffer) are_writes.push_back(is_written);
      });
      return are_writes;
    };
    for (const Id& later : steps.subspan(count)) {
      if (uses_in({&later, 1}).empty()) continue;
      return bytes_replaced(plan_, later, buffer) <
             static_cast<double>(plan_.buffers[buffer].bytes);
    }
    if (std::ranges::count(plan_.outputs, buffer) > 0) return true;
    // A loop's next step, or anything around it, may come next.
    const std::vector<bool> own = uses_in(steps.first(count));
    return is_nested && (!own[0] || own.size() < uses_in(plan_.steps()).size());
  }

  Plan& plan_;
  const GpuLimits& limits_;
  std::map<Id, std::vector<Kernel>> replacements_;
  /// The buffers that may have lost all their uses.
  std::set<BufferId> dropped_;
};

}  // namespace

void fuse_rows(Plan& plan, const Target& target) {
  if (target.gpu) RowFuser(plan, *target.gpu).run();
}

}  // namespace frit::gpu
