#include "loops/launches.h"

#include <algorithm>
#include <limits>

namespace frit::compiler {
namespace {

bool is_small(const Step& step, const Target& target) {
  if (const auto* nest = std::get_if<NestStep>(&step)) {
    return estimate_work(nest->nest) < target.parallel_work;
  }
  if (const auto* repeat = std::get_if<RepeatStep>(&step))
    return repeat->is_one_kernel && !repeat->tasks;
  return std::holds_alternative<SwapStep>(step);
}

void merge(std::span<Step> steps, const Target& target, bool follows_small) {
  for (Step& step : steps) {
    const bool small = is_small(step, target);
    if (auto* nest = std::get_if<NestStep>(&step)) {
      if (small && follows_small) nest->starts_launch = false;
      follows_small = small;
    } else if (auto* repeat = std::get_if<RepeatStep>(&step)) {
      repeat->starts_launch = repeat->tasks || (small && !follows_small);
      merge(repeat->body, repeat->tasks ? within_task(target) : target, repeat->is_one_kernel);
      follows_small = small;
    } else if (!small) {
      follows_small = false;
    }
  }
}

}  // namespace

Target within_task(Target target) {
  target.workers = 1;
  target.parallel_work = std::numeric_limits<double>::infinity();
  return target;
}

bool fits_in_one_kernel(std::span<const Step> steps, const Target& target) {
  return std::ranges::all_of(steps, [&](const Step& step) { return is_small(step, target); });
}

void merge_small_launches(std::span<Step> steps, const Target& target) {
  merge(steps, target, false);
}

}  // namespace frit::compiler
