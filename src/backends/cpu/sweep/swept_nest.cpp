#include "backends/cpu/sweep/swept_nest.h"

#include <algorithm>
#include <span>

#include "backends/cpu/division.h"

namespace frit::cpu {
namespace {

using namespace compiler;
using loops::Id;
using loops::Kind;
using loops::Nest;

// Smaller arrays stay in a core's own cache from one nest to the next.
constexpr std::int64_t kSweptBytes = 256 << 10;

bool can_be_swept(const Plan& plan, Id step) {
  if (lets_sweep_go_on(plan, step)) return true;
  const Kernel* kernel = plan.kernel(step);
  if (kernel == nullptr || kernel->nest.is_ordered) return false;
  const std::vector<BufferId> buffers = buffers_of(kernel->nest);
  return buffers.size() <= kMaxSweptBuffers && std::ranges::any_of(buffers, [&](BufferId buffer) {
           return plan.buffers[buffer].bytes >= kSweptBytes;
         });
}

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

void add_kernels(const Plan& plan, Steps steps, std::vector<Id>& found) {
  for (const Id step : steps) {
    if (plan.kind(step) == Kind::Kernel) found.push_back(step);
  }
}

void add_swept(const Plan& plan, Steps block, std::vector<Id>& found) {
  const std::vector<Id> steps = without_launches(plan, block);
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end =
        std::find_if(first, steps.end(), [&](Id step) { return !can_be_swept(plan, step); });
    if (count_parallel_kernels(plan, {first, end}) > 1) add_kernels(plan, {first, end}, found);
    if (end == steps.end()) return;
    if (plan.kind(*end) == Kind::Loop && is_swept_across_steps(plan, *end)) {
      add_kernels(plan, without_launches(plan, plan.body(*end)), found);
    } else if (has_body(plan.kind(*end))) {
      add_swept(plan, plan.body(*end), found);
    }
    first = end + 1;
  }
}

// Positions that do not rise steadily with the units may be anywhere in the buffer.
Footprint footprint_of(const Nest& nest, const loops::Statement& access, const Division& division,
                       std::int64_t buffer_bytes) {
  const Footprint anywhere{.is_written = access.kind == Kind::Store, .high = buffer_bytes};
  if (division.map == loops::kNoId) return anywhere;
  const Id variable = nest.body(division.map).variables[0];
  const Id position = access.operands[0];
  loops::Statement sum{.operands = {position}, .coefficients = {1}};
  if (nest[position].kind == Kind::Affine) sum = nest[position];
  const auto term = std::ranges::find(sum.operands, variable) - sum.operands.begin();
  if (term == std::ssize(sum.operands) || sum.coefficients[term] < 0) return anywhere;

  loops::Range reach{sum.number, sum.number};
  for (std::size_t i = 0; i < sum.operands.size(); ++i) {
    const auto [low, high] = sum.operands[i] == variable ? loops::Range{0, division.width - 1}
                                                         : nest[sum.operands[i]].range;
    const std::int64_t coefficient = sum.coefficients[i];
    reach.low += coefficient * (coefficient > 0 ? low : high);
    reach.high += coefficient * (coefficient > 0 ? high : low);
  }
  const std::int64_t size = item_size(access.dtype);
  return {.is_written = anywhere.is_written,
          .low = reach.low * size,
          .high = (reach.high + 1) * size,
          .stride = sum.coefficients[term] * division.width * size};
}

void add_footprint(std::vector<Footprint>& footprints, const Footprint& added) {
  const auto alike = std::ranges::find_if(footprints, [&](const Footprint& each) {
    return each.buffer == added.buffer && each.is_written == added.is_written &&
           each.stride == added.stride;
  });
  if (alike == footprints.end()) {
    footprints.push_back(added);
    return;
  }
  alike->low = std::min(alike->low, added.low);
  alike->high = std::max(alike->high, added.high);
}

SweptNest describe(const Plan& plan, const Kernel& step, const Target& target) {
  const Nest& nest = step.nest;
  const Division division = divide_into_units(nest);
  SweptNest swept{.units = division.units,
                  .shares = worthwhile_shares(step, target),
                  .is_further_piece = nest.is_further_piece,
                  .step = 1 / static_cast<double>(division.units)};
  const std::vector<BufferId> buffers = buffers_of(nest);
  for (const BufferId buffer : buffers) swept.buffer_bytes.push_back(plan.buffers[buffer].bytes);
  for (const loops::Statement& access : nest.statements) {
    if (access.buffer == kNoBuffer) continue;
    const std::int64_t bytes = plan.buffers[access.buffer].bytes;
    Footprint footprint = footprint_of(nest, access, division, bytes);
    footprint.buffer = std::ranges::find(buffers, access.buffer) - buffers.begin();
    add_footprint(swept.footprints, footprint);
    // A small piece, such as the last row of a grid, waits until the sweep reaches its place.
    if (footprint.is_written && footprint.stride > 0 && !step.is_parallel) {
      swept.start = static_cast<double>(footprint.low) / static_cast<double>(bytes);
      swept.step = static_cast<double>(footprint.stride) / static_cast<double>(bytes);
    }
  }
  return swept;
}

}  // namespace

bool lets_sweep_go_on(const Plan& plan, Id step) {
  const Kind kind = plan.kind(step);
  if (kind == Kind::Swap) return !plan.buffers[plan.control[step].buffer].is_small();
  return kind == Kind::Constant || kind == Kind::Launch;
}

bool is_swept_across_steps(const Plan& plan, Id loop) {
  const std::vector<Id> body = without_launches(plan, plan.body(loop));
  return std::ranges::all_of(body, [&](Id step) { return can_be_swept(plan, step); }) &&
         count_parallel_kernels(plan, body) > 0;
}

std::vector<Id> swept_steps(const Plan& plan) {
  std::vector<Id> found;
  add_swept(plan, plan.steps(), found);
  return found;
}

std::vector<SweptNest> swept_nests(const Plan& plan, const Target& target) {
  std::vector<SweptNest> nests;
  for (const Id step : swept_steps(plan)) nests.push_back(describe(plan, *plan.kernel(step), target));
  return nests;
}

}  // namespace frit::cpu
