#include "backends/cpu/sweep/swept_nest.h"

#include <algorithm>
#include <span>

#include "backends/cpu/division.h"
#include "base/shape_math.h"
#include "loops/queries.h"

namespace frit::cpu {
namespace {

using namespace compiler;
using loops::Id;
using loops::Kind;
using loops::Nest;

// Smaller arrays stay in a core's own cache from one nest to the next.
constexpr std::int64_t kSweptBytes = 256 << 10;
// An end of an array is this share of it.
constexpr double kEndShare = 0.125;

std::vector<Id> without_launches(const Plan& plan, Steps steps) {
  std::vector<Id> flat;
  for (const Id& step : steps) {
    const Steps inner = plan.kind(step) == Kind::Launch ? plan.body(step) : Steps(&step, 1);
    flat.insert(flat.end(), inner.begin(), inner.end());
  }
  return flat;
}

std::int64_t count_parallel_kernels(const Plan& plan, Steps steps) {
  return std::ranges::count_if(steps, [&](Id step) {
    return plan.kind(step) == Kind::Kernel && plan.kernel(step)->is_parallel;
  });
}

// Positions that do not rise steadily with the units may be anywhere in their range.
Footprint footprint_of(const Nest& nest, Id access, const Division& division,
                       std::int64_t buffer_bytes) {
  const std::int64_t size = item_size(nest[access].dtype);
  const loops::Range whole = nest[nest[access].operands[0]].range;
  const std::int64_t last = (buffer_bytes / size) - 1;
  const Footprint anywhere{.is_written = nest[access].kind == Kind::Store,
                           .low = std::clamp<std::int64_t>(whole.low, 0, last) * size,
                           .high = (std::clamp<std::int64_t>(whole.high, 0, last) + 1) * size};
  if (division.map == loops::kNoId) return anywhere;
  const Id variable = variable_of(nest, division.map);
  const loops::Index position = position_of(nest, access);
  const std::int64_t stride = coefficient(position, variable);
  if (stride <= 0) return anywhere;
  loops::Range reach{position.constant, position.constant};
  for (const auto& [term, factor] : position.terms) {
    const auto [low, high] =
        term == variable ? loops::Range{0, division.width - 1} : nest[term].range;
    reach.low += factor * (factor > 0 ? low : high);
    reach.high += factor * (factor > 0 ? high : low);
  }
  return {.is_written = anywhere.is_written,
          .low = reach.low * size,
          .high = (reach.high + 1) * size,
          .stride = stride * division.width * size};
}

// Footprints that are far apart stay apart.
void add_footprint(std::vector<Footprint>& footprints, const Footprint& added, std::int64_t bytes) {
  const auto alike = std::ranges::find_if(footprints, [&](const Footprint& each) {
    return each.buffer == added.buffer && each.is_written == added.is_written &&
           each.stride == added.stride && 2 * std::abs(each.low - added.low) < bytes;
  });
  if (alike == footprints.end()) {
    footprints.push_back(added);
    return;
  }
  alike->low = std::min(alike->low, added.low);
  alike->high = std::max(alike->high, added.high);
}

// A small piece, such as the last row of a grid, waits until the sweep reaches its place. One that
// touches no large array stays with the nest before it.
void find_place(SweptNest& nest, double place_before) {
  nest.start = place_before;
  nest.step = std::numeric_limits<float>::epsilon();
  bool is_placed = false;
  bool is_at_start = false;
  bool is_at_end = false;
  for (const Footprint& footprint : nest.footprints) {
    const auto bytes = static_cast<double>(nest.buffer_bytes[footprint.buffer]);
    if (bytes < kSweptBytes) continue;
    const double low = static_cast<double>(footprint.low) / bytes;
    const auto high = static_cast<double>(footprint.high + (footprint.stride * (nest.units - 1)));
    is_at_start |= high / bytes < kEndShare;
    is_at_end |= low > 1 - kEndShare;
    if (std::exchange(is_placed, true) && !footprint.is_written) continue;
    nest.start = low;
    nest.step = static_cast<double>(std::max<std::int64_t>(footprint.stride, 1)) / bytes;
  }
  nest.wraps_around = is_at_start && is_at_end;
}

SweptNest describe(const Plan& plan, const SweptSteps& steps, const Kernel& kernel,
                   const Target& target) {
  const Nest& nest = kernel.nest;
  const Division division = divide_into_units(nest);
  SweptNest swept{.units = division.units,
                  .shares = worthwhile_shares(kernel, target),
                  .is_further_piece = nest.is_further_piece,
                  .step = 1 / static_cast<double>(division.units)};
  const std::vector<BufferId> buffers = buffers_of(nest);
  for (const BufferId buffer : buffers) {
    if (steps.is_copied(buffer)) swept.copied.push_back(swept.buffer_bytes.size());
    swept.buffer_bytes.push_back(plan.buffers[buffer].bytes);
  }
  visit_statements(nest, nest.blocks[0].statements, [&](Id access) {
    const BufferId buffer = nest[access].buffer;
    if (buffer == kNoBuffer || steps.is_copied(buffer)) return;
    Footprint footprint = footprint_of(nest, access, division, plan.buffers[buffer].bytes);
    footprint.buffer = std::ranges::find(buffers, buffer) - buffers.begin();
    add_footprint(swept.footprints, footprint, plan.buffers[buffer].bytes);
  });
  return swept;
}

}  // namespace

SweptSteps::SweptSteps(const Plan& plan) : plan_(plan) {
  for (const PlannedBuffer& buffer : plan.buffers) is_copied_.push_back(buffer.is_small());
  const std::vector<Id> all = find_all(plan.control, Kind::Kernel);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Id step : all) {
      if (lets_sweep_go_on(step)) continue;
      visit_own_uses(plan, step, [&](BufferId buffer, bool is_written) {
        has_changed |= is_written && is_copied_[buffer];
        if (is_written) is_copied_[buffer] = false;
      });
    }
  }
  add_swept(plan.steps());
}

bool SweptSteps::lets_sweep_go_on(Id step) const {
  const Kind kind = plan_.kind(step);
  if (kind == Kind::Launch) return true;
  if (kind == Kind::Call || has_body(kind)) return false;
  if (kind == Kind::Swap && !plan_.buffers[plan_.control[step].buffer].is_small()) return true;
  bool is_apart = true;
  visit_own_uses(plan_, step, [&](BufferId buffer, bool) { is_apart &= is_copied(buffer); });
  return is_apart;
}

bool SweptSteps::can_be_swept(Id step) const {
  if (lets_sweep_go_on(step)) return true;
  const Kernel* kernel = plan_.kernel(step);
  if (kernel == nullptr || kernel->nest.is_ordered) return false;
  const std::vector<BufferId> buffers = buffers_of(kernel->nest);
  std::int64_t largest = 0;
  std::int64_t copied = 0;
  for (const BufferId buffer : buffers) {
    largest = std::max(largest, plan_.buffers[buffer].bytes);
    if (is_copied(buffer)) copied += round_up(plan_.buffers[buffer].bytes, sizeof(Bits));
  }
  return buffers.size() <= kMaxSweptBuffers && copied <= kMaxCopiedBytes &&
         (largest >= kSweptBytes || !kernel->is_parallel);
}

bool SweptSteps::spans_steps_of(Id loop) const {
  const std::vector<Id> body = without_launches(plan_, plan_.body(loop));
  return std::ranges::all_of(body, [&](Id step) { return can_be_swept(step); }) &&
         count_parallel_kernels(plan_, body) > 0;
}

void SweptSteps::add_kernels(Steps steps) {
  for (const Id step : steps) {
    if (plan_.kind(step) == Kind::Kernel && !lets_sweep_go_on(step)) kernels_.push_back(step);
  }
}

void SweptSteps::add_swept(Steps block) {
  const std::vector<Id> steps = without_launches(plan_, block);
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::find_if(first, steps.end(), [&](Id step) { return !can_be_swept(step); });
    if (count_parallel_kernels(plan_, {first, end}) > 1) add_kernels({first, end});
    if (end == steps.end()) return;
    if (plan_.kind(*end) == Kind::Loop && spans_steps_of(*end)) {
      add_kernels(without_launches(plan_, plan_.body(*end)));
    } else if (has_body(plan_.kind(*end))) {
      add_swept(plan_.body(*end));
    }
    first = end + 1;
  }
}

std::vector<SweptNest> swept_nests(const Plan& plan, const Target& target) {
  const SweptSteps steps(plan);
  std::vector<SweptNest> nests;
  double place = 0;
  for (const Id step : steps.kernels()) {
    SweptNest& nest = nests.emplace_back(describe(plan, steps, *plan.kernel(step), target));
    if (!plan.kernel(step)->is_parallel) find_place(nest, place);
    place = nest.start;
  }
  return nests;
}

}  // namespace frit::cpu
