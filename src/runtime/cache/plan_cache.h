#pragma once

#include <memory>

#include "base/function_ref.h"
#include "runtime/executable.h"

namespace frit::runtime {

/// The executable that `key` stands for. `make_program` is called only if it is not in the cache.
std::shared_ptr<Executable> cached_executable(const Digest& key, CompileOptions options,
                                              FunctionRef<graph::ProgramPtr()> make_program);

}  // namespace frit::runtime
