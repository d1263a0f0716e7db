#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/gpu/settings.h"
#include "frit/array.h"
#include "random_programs/example.h"

namespace frit::gpu {

using Arrays = std::vector<Array>;
using Function = std::function<Arrays(const Arrays&)>;

inline Type floats(Shape shape) { return {DType::Float32, std::move(shape)}; }

/// Along the last axis.
Array softmax(const Array& x);

/// Traces the function as `jit` does.
graph::ProgramPtr traced(const std::vector<Type>& types, const Function& function);

/// With donated inputs: floats between -1 and 1 that use all their digits, and integers below 40.
random_programs::Example example_of(const std::vector<Type>& types, const Function& function);

/// A program that takes one of the lowering's paths.
struct KernelCase {
  std::string name;
  /// Whether it is lowered with `cramped` settings.
  bool is_cramped;
  /// What its CUDA C has, if it does take that path.
  std::string sign;
  std::vector<Type> types;
  Function function;
  /// Whether a launch costs what it really does, even if the settings are cramped.
  bool has_costly_launches = false;

  Settings adjusted(const Settings& settings) const;
};

/// Between them they take every path, and all are small enough for Oclgrind.
const std::vector<KernelCase>& kernel_cases();

/// The seeds of the random programs. FRIT_FUZZ_FIRST and FRIT_FUZZ_COUNT choose others.
std::vector<int> seeds(int default_count);
Settings settings_for_seed(int seed, const Settings& settings);

}  // namespace frit::gpu
