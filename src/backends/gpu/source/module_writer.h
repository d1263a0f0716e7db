#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "backends/gpu/settings.h"
#include "base/function_ref.h"

namespace frit::gpu {

/// The words in which CUDA C and OpenCL C differ. Qualifiers end in a space, unless they are empty.
struct Spelling {
  std::string_view typedefs;
  /// Around the number of threads in a block.
  std::string_view kernel_before;
  std::string_view kernel_after;
  /// After that number, in a kernel whose block has a compute unit's registers to itself.
  std::string_view alone;
  std::string_view inlined_function;
  std::string_view rare_function;
  std::string_view table;
  std::string_view shared_array;
  std::string_view global_pointer;
  std::string_view shared_pointer;
  std::string_view unaliased;
  /// Around a struct's alignment.
  std::string_view aligned_before;
  std::string_view aligned_after;
  std::string_view thread;
  std::string_view block;
  std::string_view blocks;
  /// The first orders a block's accesses to all memory, the second only those to shared memory.
  std::string_view barrier;
  std::string_view shared_barrier;
};

/// A source that starts with this is compiled with fast math.
inline constexpr std::string_view kFastMathLine = "// fast math\n";

/// The source of all the kernels of a plan, and of the helpers that they share.
class ModuleWriter {
 public:
  ModuleWriter(const Settings& settings, bool fast_math);

  const Settings& settings() const { return settings_; }
  const Spelling& spelling() const { return spelling_; }
  bool is_cuda() const { return settings_.dialect == device::Dialect::Cuda; }
  bool fast_math() const { return fast_math_; }

  /// Adds the text of `define`, after whatever that requires, unless `name` is defined already.
  void require(const std::string& name, FunctionRef<std::string()> define);

  /// Adds a kernel, whose name goes between the two texts, unless an equal one is there already.
  /// Returns its number.
  int add_kernel(std::string_view before, std::string_view after);
  static std::string kernel_name(int number);
  int kernel_count() const { return static_cast<int>(kernels_.size()); }

  std::string finish() const;

 private:
  const Settings& settings_;
  const Spelling& spelling_;
  bool fast_math_;
  std::set<std::string> names_;
  std::map<std::string, int> kernels_;
  std::string definitions_;
};

}  // namespace frit::gpu
