#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/devices/staging.h"

/// `device="auto"`: a program runs wherever a call has proved fastest.
namespace frit::runtime {

class Executable;

struct Choice {
  /// Where the arguments come from and the results go.
  Device home;
  Device device;
  std::string reason;
};

/// The choices that have been made for one program, one for each home. Any thread may use it.
class Choices {
 public:
  std::shared_ptr<const Choice> find(Device home) const;
  /// Returns the one that holds, which is another thread's if that came first.
  std::shared_ptr<const Choice> add(Choice choice);

 private:
  /// Guarded by Lock::ExecutableCache.
  std::vector<std::shared_ptr<const Choice>> choices_;
};

/// The first time, it runs the program on each candidate, and overwrites no argument.
std::shared_ptr<const Choice> choose_fastest(Executable& executable, Device home, Inputs inputs);

/// As `Executable::run` on `home`, but computed on the chosen device.
device::Outputs run_on_fastest(Executable& executable, Device home, Inputs inputs);

}  // namespace frit::runtime
