#include "runtime/devices/fastest_device.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <thread>

#include "base/locks.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "frit/cancellation.h"
#include "graph/callbacks.h"
#include "runtime/blocking.h"
#include "runtime/devices/transfer.h"
#include "runtime/executable.h"
#include "runtime/units.h"

namespace frit::runtime {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Short calls are repeated, since the fastest of several is the one that nothing disturbed.
constexpr int kMostRuns = 10;
constexpr double kMeasuringSeconds = 0.02;
// A first run also pays for setting up libraries and memory, which never takes as long as this.
constexpr double kSetUpSeconds = 10;
// Room for the two runs that a measurement needs, and for loading BLAS.
constexpr double kLimitFactor = 3;
constexpr double kLimitSeconds = 0.5;

struct Trial {
  Device device;
  double seconds = kNever;
  /// Why it has no time.
  std::string problem;
};

// Cancels what this thread computes once the time is up.
class Deadline {
 public:
  explicit Deadline(double seconds) : scope_(token_) {
    if (seconds == kNever) return;
    timer_ = std::jthread([seconds, token = token_](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                             [] { return false; });
      if (!stop.stop_requested()) token.cancel();
    });
  }

  bool has_passed() const { return token_.is_cancelled(); }

 private:
  CancellationToken token_;
  CancellationScope scope_;
  std::jthread timer_;
};

// A CPU under OpenCL is no candidate, unless the arguments are there. Nor is a device that would
// change the bits, or the twin of an earlier one, such as one card under both platforms.
std::vector<Device> candidates(Device home) {
  std::vector<Device> found;
  if (!home.is_cpu()) found.push_back(home);
  for (const Device each : devices()) {
    const auto is_twin = [&](Device other) { return other.name() == each.name(); };
    if (each.is_gpu() && each.is_exact() && std::ranges::none_of(found, is_twin))
      found.push_back(each);
  }
  found.emplace_back();
  return found;
}

device::Outputs run_and_return(Executable& executable, Device device, Device home, Inputs inputs) {
  const device::Arguments arguments = without_donations(inputs.arguments);
  device::Outputs outputs = executable.run(device, {arguments, inputs.nodes}, Caller::Jit);
  move_outputs(executable.program(), outputs, home);
  return outputs;
}

double seconds_for_call(Executable& executable, Device device, Device home, Inputs inputs) {
  const Stopwatch stopwatch;
  // Without the nodes, no copy of an argument is kept, and every run pays for its transfers.
  for (const Storage& output : run_and_return(executable, device, home, {inputs.arguments}))
    wait_for(output);
  return stopwatch.seconds();
}

double measure(Executable& executable, Device device, Device home, Inputs inputs) {
  double best = seconds_for_call(executable, device, home, inputs);
  double spent = best > kSetUpSeconds ? best : 0;
  for (int run = 0; run < kMostRuns && spent < kMeasuringSeconds; ++run) {
    const double seconds = seconds_for_call(executable, device, home, inputs);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

Trial try_within(double limit, Executable& executable, Device device, Device home, Inputs inputs) {
  const Deadline deadline(limit);
  try {
    return {.device = device, .seconds = measure(executable, device, home, inputs)};
  } catch (const Cancelled&) {
    if (!deadline.has_passed()) throw;
    return {.device = device, .problem = "was stopped after " + seconds_text(limit)};
  }
}

// The CPU can be hundreds of times slower, and is not waited for once it has lost.
Trial try_device(Executable& executable, Device device, Device home, Inputs inputs, double best) {
  try {
    executable.compile_for(device);
    const double limit = device.is_cpu() ? (kLimitFactor * best) + kLimitSeconds : kNever;
    return try_within(limit, executable, device, home, inputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Device && error.kind() != ErrorKind::Memory) throw;
    return {.device = device, .problem = concat("cannot run it (", error.what(), ')')};
  }
}

std::string trial_text(const Trial& trial) {
  return concat(to_string(trial.device), ' ',
                trial.problem.empty() ? "took " + seconds_text(trial.seconds) : trial.problem);
}

Choice decide(Executable& executable, Device home, Inputs inputs) {
  if (calls_back(executable.program())) {
    return {.home = home,
            .device = home,
            .reason = concat(to_string(home), ", since measuring would repeat its callbacks")};
  }
  const BlockingScope blocking;
  const std::vector<Device> found = candidates(home);
  if (found.size() == 1) {
    const bool has_gpu = std::ranges::any_of(devices(), &Device::is_gpu);
    return {.reason = has_gpu ? "cpu, since no GPU here gives the same bits"
                              : "cpu, since there is no GPU"};
  }
  for (const device::Argument& argument : inputs.arguments) {
    if (argument.storage != nullptr) wait_for(*argument.storage);
  }
  std::vector<Trial> trials;
  trials.reserve(found.size());
  for (const Device each : found) {
    const double best = trials.empty() ? kNever : trials.front().seconds;
    trials.push_back(try_device(executable, each, home, inputs, best));
    std::ranges::stable_sort(trials, {}, &Trial::seconds);
  }
  // If none can run it, the call itself raises the error of the arguments' device.
  const Device device = trials.front().problem.empty() ? trials.front().device : home;
  return {.home = home,
          .device = device,
          .reason = concat(to_string(device), ", by measuring calls with their transfers from and ",
                           "to ", to_string(home), ": ", join(trials, ", ", trial_text))};
}

}  // namespace

std::shared_ptr<const Choice> Choices::find(Device home) const {
  const auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(choices_, home, &Choice::home);
  return known == choices_.end() ? nullptr : *known;
}

std::shared_ptr<const Choice> Choices::add(Choice choice) {
  const auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(choices_, choice.home, &Choice::home);
  if (known != choices_.end()) return *known;
  return choices_.emplace_back(std::make_shared<const Choice>(std::move(choice)));
}

std::shared_ptr<const Choice> choose_fastest(Executable& executable, Device home, Inputs inputs) {
  if (auto known = executable.choices().find(home)) return known;
  return executable.choices().add(decide(executable, home, inputs));
}

device::Outputs run_on_fastest(Executable& executable, Device home, Inputs inputs) {
  const Device device = choose_fastest(executable, home, inputs)->device;
  if (device != home) {
    try {
      return run_and_return(executable, device, home, inputs);
    } catch (const Error& error) {
      // The device has filled up since it was measured, and nobody asked for that one.
      if (error.kind() != ErrorKind::Memory) throw;
    }
  }
  return executable.run(home, inputs, Caller::Jit);
}

}  // namespace frit::runtime
