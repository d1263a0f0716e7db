#pragma once

#include <memory>
#include <span>

#include "device/argument.h"
#include "passes/lift_checks.h"

/// The errors that depend on values, on their way from a run's checks to the reader of a result.
namespace frit::runtime {

using Fault = std::shared_ptr<const Error>;

/// `outputs` are those of `checked.program`. Leaves those of `program`, each with the failed check,
/// or the argument's fault, that it depends on. It does not wait for a device: an output there may
/// get a fault that is still open.
void attach_faults(const graph::ProgramPtr& program, const compiler::CheckedProgram& checked,
                   std::span<const device::Argument> arguments, device::Outputs& outputs);

/// Whether it can be seen before a run that its outputs will have no faults.
bool cannot_fail(const compiler::CheckedProgram& checked, std::size_t output_count,
                 std::span<const device::Argument> arguments);

/// The error that a fault stands for, or null if its checks have passed. Waits for an open one.
Fault outcome_of(const Fault& fault);

}  // namespace frit::runtime
