#include "runtime/faults.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "passes/follow_nans.h"
#include "runtime/blocking.h"
#include "runtime/devices/transfer.h"
#include "runtime/scalar_checks.h"

namespace frit::runtime {
namespace {

using Faults = std::vector<Fault>;

// A loop that reads nothing waits for its device once in so many checked runs. That bounds the
// memory of the open ones, and the depth of the recursion that closes them.
constexpr int kLongestOpenChain = 64;

// What decides the faults of one run's outputs.
struct Evidence {
  graph::ProgramPtr program;
  std::vector<compiler::LiftedCheck> checks;
  /// The greatest faults of the checks.
  std::vector<Storage> flags;
  ScalarChecks scalar_checks;
  Faults of_arguments;
};

// From the faults that start at each value to those of the outputs. The earliest wins, since later
// ones may only be its consequences.
Faults spread(const graph::Program& program, Faults faults) {
  for (graph::ValueId value = 0; value < program.size(); ++value) {
    const graph::ValueIds& operands = program[value].operands;
    const auto* cause = std::ranges::find_if(operands, [&](auto each) { return !!faults[each]; });
    if (cause != operands.end()) faults[value] = faults[*cause];
  }
  Faults of_outputs;
  for (const graph::ValueId output : program.outputs) of_outputs.push_back(faults[output]);
  return of_outputs;
}

// A result inherits an argument's error about a NaN only if it has the NaN too.
Fault blame_nan(const Evidence& evidence, graph::ValueId site, std::int64_t flag) {
  const std::vector<bool> is_used = graph::live_values(*evidence.program, {&site, 1});
  for (std::size_t i = 0; i < evidence.of_arguments.size() && compiler::was_given_nan(flag); ++i) {
    const Fault fault = outcome_of(evidence.of_arguments[i]);
    if (is_used[evidence.program->inputs[i]] && fault) return fault;
  }
  return std::make_shared<const Error>(compiler::nan_error(flag));
}

std::int64_t read_flag(const Storage& stored) {
  std::int64_t flag = 0;
  std::memcpy(&flag, moved(stored, sizeof flag, {}).data(), sizeof flag);
  return flag;
}

Faults judge(const Evidence& evidence) {
  const graph::Program& program = *evidence.program;
  Faults faults(program.size());
  for (std::size_t i = 0; i < evidence.of_arguments.size(); ++i) {
    const Fault fault = outcome_of(evidence.of_arguments[i]);
    if (fault && fault->kind() != ErrorKind::NotANumber) faults[program.inputs[i]] = fault;
  }
  const ScalarFlags scalar_flags = evidence.scalar_checks.flags();
  const std::size_t stored = evidence.flags.size();
  for (const auto& [failure, site, position] : evidence.checks) {
    const std::int64_t flag =
        position < stored ? read_flag(evidence.flags[position]) : scalar_flags[position - stored];
    // A loop goes on after the program's own error, into what that error was to prevent.
    const bool is_outranked = faults[site] && (failure.kind != ErrorKind::Raised ||
                                               faults[site]->kind() == ErrorKind::Raised);
    if (flag == graph::kNoFault || is_outranked) continue;
    faults[site] = failure.kind == ErrorKind::NotANumber
                       ? blame_nan(evidence, site, flag)
                       : std::make_shared<const Error>(failure.error(flag));
  }
  return spread(program, std::move(faults));
}

// A run whose checks a device has yet to report.
class OpenRun {
 public:
  OpenRun(Evidence evidence, int chain) : evidence_(std::move(evidence)), chain_(chain) {}

  /// The longest line of open runs that ends here, or 0 once it is closed.
  int chain() const { return chain_; }

  const Faults& outcomes() {
    if (chain_ == 0) return outcomes_;
    const BlockingScope blocking;
    const std::scoped_lock lock(mutex_);
    if (chain_ != 0) outcomes_ = judge(evidence_);
    evidence_ = {};
    chain_ = 0;
    return outcomes_;
  }

 private:
  std::mutex mutex_;
  Evidence evidence_;
  Faults outcomes_;
  std::atomic<int> chain_;
};

struct OpenFault final : Error {
  OpenFault(std::shared_ptr<OpenRun> run, std::size_t output)
      : Error(ErrorKind::Internal, "an open fault was raised"),
        run(std::move(run)),
        output(output) {}

  std::shared_ptr<OpenRun> run;
  std::size_t output;
};

int chain_behind(const Fault& fault) {
  const auto* open = dynamic_cast<const OpenFault*>(fault.get());
  return open == nullptr ? 0 : open->run->chain();
}

// Only the outputs that a check or an argument's fault can reach get an open fault.
Faults leave_open(Evidence evidence, int chain) {
  const graph::Program& program = *evidence.program;
  static const auto& suspect = *new Fault(std::make_shared<const Error>(ErrorKind::Internal, ""));
  Faults suspects(program.size());
  for (std::size_t i = 0; i < evidence.of_arguments.size(); ++i)
    suspects[program.inputs[i]] = evidence.of_arguments[i];
  for (const compiler::LiftedCheck& check : evidence.checks) suspects[check.site] = suspect;
  Faults faults = spread(program, std::move(suspects));
  const auto run = std::make_shared<OpenRun>(std::move(evidence), chain);
  for (std::size_t i = 0; i < faults.size(); ++i) {
    if (faults[i]) faults[i] = std::make_shared<const OpenFault>(run, i);
  }
  return faults;
}

bool has_fault(const device::Argument& argument) {
  return argument.storage != nullptr && argument.storage->fault;
}

}  // namespace

void attach_faults(const graph::ProgramPtr& program, const compiler::CheckedProgram& checked,
                   std::span<const device::Argument> arguments, device::Outputs& outputs) {
  const std::size_t count = program->outputs.size();
  const std::span<const Storage> flags(outputs.begin() + count, outputs.end());
  const auto has_passed = [](const Storage& flag) {
    return flag.is_on_host() && read_flag(flag) == graph::kNoFault;
  };
  if (std::ranges::none_of(arguments, has_fault) && std::ranges::all_of(flags, has_passed) &&
      scalar_checks_pass(checked, arguments)) {
    outputs.resize(count);
    return;
  }

  Evidence evidence{program, checked.checks, {flags.begin(), flags.end()}, {checked, arguments}};
  int chain = checked.checks.empty() ? 0 : 1;
  for (const device::Argument& argument : arguments) {
    const Fault& fault =
        evidence.of_arguments.emplace_back(has_fault(argument) ? argument.storage->fault : nullptr);
    if (const int behind = chain_behind(fault); behind > 0) chain = std::max(chain, behind + 1);
  }
  const auto looks_for_nans = [](const compiler::LiftedCheck& check) {
    return check.failure.kind == ErrorKind::NotANumber;
  };
  const bool stays_open = chain > 0 && chain <= kLongestOpenChain &&
                          std::ranges::none_of(outputs, &Storage::is_on_host) &&
                          std::ranges::none_of(checked.checks, looks_for_nans);
  Faults faults = stays_open ? leave_open(std::move(evidence), chain) : judge(evidence);
  outputs.resize(count);
  for (std::size_t i = 0; i < count; ++i) outputs[i].fault = std::move(faults[i]);
}

bool cannot_fail(const compiler::CheckedProgram& checked, std::size_t output_count,
                 std::span<const device::Argument> arguments) {
  return checked.program->outputs.size() == output_count &&
         std::ranges::none_of(arguments, has_fault) && scalar_checks_pass(checked, arguments);
}

Fault outcome_of(const Fault& fault) {
  const auto* open = dynamic_cast<const OpenFault*>(fault.get());
  return open == nullptr ? fault : open->run->outcomes()[open->output];
}

}  // namespace frit::runtime
