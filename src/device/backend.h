#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "device/argument.h"
#include "frit/report.h"
#include "passes/target.h"

namespace frit::compiler {
struct Plan;
}

namespace frit::device {

/// The memory of a plan's runs on one thread.
struct Workspace {
  /// The last run's, which the next may overwrite.
  Outputs outputs;
  /// For the plan's own use.
  const void* owner = nullptr;
  SmallVector<Storage, 4> storages;
  SmallVector<std::byte*, 16> addresses;
};

/// Thrown by code that was made with `Target::may_give_up`. It has left its arguments unchanged.
struct GaveUp : std::exception {};

/// A plan whose code is loaded. Several threads may run it at once.
class LoadedPlan {
 public:
  virtual ~LoadedPlan() = default;

  /// Keeps the contract of `reference::run`, and gives the same bits.
  virtual Outputs run(std::span<const Argument> arguments) const = 0;

  /// `run`, for a caller that makes millions of short runs and donates nothing. Only the first run
  /// with a workspace need allocate.
  virtual void run_again(std::span<const Argument> arguments, Workspace& workspace) const {
    workspace.outputs = run(arguments);
  }
};

/// Turns plans into code for one device. The steps are separate so that the runtime can cache the
/// slow one, and show the others.
class Backend {
 public:
  virtual ~Backend() = default;

  /// For people: the device, and what it is used as.
  virtual std::string description() const = 0;
  /// With a program and a target, it determines the binary.
  virtual std::string toolchain() const = 0;
  virtual compiler::Target target() const = 0;
  /// The plan's kernels and loops, as this back end runs them.
  virtual Report describe(const compiler::Plan& plan) const = 0;

  virtual std::string generate(const compiler::Plan& plan,
                               const compiler::Target& target) const = 0;
  virtual std::string compile(std::string_view source) const = 0;
  virtual std::string disassemble(std::string_view source) const = 0;
  virtual std::unique_ptr<LoadedPlan> load(const compiler::Plan& plan,
                                           std::string_view binary) const = 0;
};

}  // namespace frit::device
