#include "runtime/compile/variants.h"

#include <algorithm>

#include "base/locks.h"
#include "frit/runtime.h"
#include "runtime/blocking.h"
#include "runtime/compile/build_plan.h"

namespace frit::runtime {
namespace {

int setting_of(Device device) {
  if (device.is_cpu()) return (num_threads() << 8) | vector_bytes();
  return -((static_cast<int>(device.platform()) * Device::kMaxPerPlatform) + device.index());
}

}  // namespace

Variants::Variants(graph::ProgramPtr program, bool fast_math)
    : program_(std::move(program)), fast_math_(fast_math) {}

Variants::~Variants() {
  for (const Unfinished& each : unfinished_) each.job->cancel();
}

const device::LoadedPlan* Variants::find(Device device) {
  const Variant* latest = latest_.load(std::memory_order_acquire);
  if (latest == nullptr) return nullptr;
  const int setting = setting_of(device);
  if (latest->setting == setting) return latest->plan.get();
  const auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(finished_, setting, &Variant::setting);
  if (known == finished_.end()) return nullptr;
  latest_.store(known->get(), std::memory_order_release);
  return (*known)->plan.get();
}

const device::LoadedPlan& Variants::get(Device device) {
  const device::LoadedPlan* plan = find(device);
  if (plan != nullptr) return *plan;
  const BlockingScope blocking;
  // A GPU's compiler does not poll and may itself fork, so it cannot run as a job.
  if (!device.is_cpu()) {
    auto variant = std::make_shared<Variant>(
        Variant{setting_of(device), build_plan(program_, backend_for(device), device, fast_math_)});
    const auto lock = hold(Lock::ExecutableCache);
    return *add(std::move(variant));
  }
  while (plan == nullptr) {
    const std::shared_ptr<Job> compiling = start_job();
    compiling->wait(kForever);
    plan = collect(compiling);
  }
  return *plan;
}

std::shared_ptr<Job> Variants::job() {
  const int setting = setting_of({});
  const auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(unfinished_, setting, &Unfinished::setting);
  return known == unfinished_.end() ? nullptr : known->job;
}

std::shared_ptr<Job> Variants::start_job() {
  const int setting = setting_of({});
  const auto variant = std::make_shared<Variant>(Variant{.setting = setting});
  const std::function<void()> work = [variant, program = program_, backend = backend_for({}),
                                      fast_math = fast_math_] {
    variant->plan = build_plan(program, backend, {}, fast_math);
  };
  auto job = std::make_shared<Job>();
  {
    const auto lock = hold(Lock::ExecutableCache);
    const auto known = std::ranges::find(unfinished_, setting, &Unfinished::setting);
    if (known != unfinished_.end()) return known->job;
    unfinished_.push_back({job, setting, variant});
  }
  job->start(work);
  return job;
}

const device::LoadedPlan* Variants::collect(const std::shared_ptr<Job>& job) {
  if (!job->has_ended()) return nullptr;
  auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(unfinished_, job, &Unfinished::job);
  if (known == unfinished_.end()) {
    // Another thread has collected it.
    lock.unlock();
    return find({});
  }
  std::shared_ptr<Variant> variant = std::move(known->variant);
  unfinished_.erase(known);
  return job->outcome() ? add(std::move(variant)) : nullptr;
}

// Call under Lock::ExecutableCache.
const device::LoadedPlan* Variants::add(std::shared_ptr<Variant> variant) {
  const Variant* added = finished_.emplace_back(std::move(variant)).get();
  latest_.store(added, std::memory_order_release);
  return added->plan.get();
}

}  // namespace frit::runtime
