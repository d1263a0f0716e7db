#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/machine.h"
#include "loops/plan.h"
#include "passes/target.h"

namespace frit::cpu {

/// A whole plan is one function, loops included:
///
///     i64 frit_entry(i8** buffers, i8* call)
///
/// It returns the number of launches, kGaveUp, or -1 if it was interrupted or a library call has
/// failed. Swaps permute `buffers`. `call` is passed on to the functions of host_calls.h.
inline constexpr std::string_view kEntryName = "frit_entry";

std::string write_plan(const compiler::Plan& plan, const Machine& machine,
                       const compiler::Target& target);

/// The size of one more buffer, after the plan's, in which the runs of a Map have their own arrays.
std::int64_t task_memory_bytes(const compiler::Plan& plan);

/// The buffers that the function keeps on its stack, so that LLVM can put them in registers. Of
/// these, it needs an address only for the outputs, which it copies there at the end.
std::vector<bool> stack_buffers(const compiler::Plan& plan);

}  // namespace frit::cpu
