#pragma once

#include <span>
#include <vector>

#include "device/argument.h"
#include "graph/node.h"
#include "graph/program.h"

namespace frit::runtime {

/// The arguments of one run of a program.
struct Inputs {
  std::span<const device::Argument> arguments;
  /// The nodes that they come from, which may keep a copy for the next run. Can be left empty.
  std::span<const graph::NodePtr> nodes;
};

bool is_on_host(const device::Argument& argument);

/// A program's arguments, with copies in the place of those that are not on `device`. A single
/// element stays on the host, since a kernel takes it by value.
class StagedArguments {
 public:
  StagedArguments(const graph::Program& program, Inputs inputs, Device device);
  StagedArguments(const StagedArguments&) = delete;
  StagedArguments& operator=(const StagedArguments&) = delete;

  std::span<const device::Argument> get() const { return arguments_; }

 private:
  /// Never grows, so the arguments can point into it.
  std::vector<Storage> copies_;
  device::Arguments arguments_;
};

/// For a run after which something may still fail, or that will be repeated.
device::Arguments without_donations(std::span<const device::Argument> arguments);

/// Copies the program's outputs to `device`, if they are elsewhere. More may follow them.
void move_outputs(const graph::Program& program, device::Outputs& outputs, Device device);

}  // namespace frit::runtime
