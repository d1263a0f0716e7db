#pragma once

#include <cstdint>
#include <string_view>

#include "base/interrupts.h"
#include "frit/cancellation.h"
#include "frit/infer.h"

/// What the entry points of all methods share.
namespace frit::infer {

/// Raises unless `key` is one key, and nothing is being traced.
void require_plain_call(std::string_view caller, const random::Key& key);

/// Raises unless the option `name` is from `least` to `most`. By default that leaves room to fold
/// a count into a key as 32 bits, and to multiply two of them.
void require_count(std::string_view caller, std::string_view name, std::int64_t count,
                   std::int64_t least, std::int64_t most = std::int64_t{1} << 30);

void require_target_accept(std::string_view caller, double target_accept);

/// Calls `function`. If that is cancelled, it raises what a signal handler has raised, if one has.
template <class Function>
auto with_interrupts_raised(const Function& function) {
  try {
    return function();
  } catch (const Cancelled&) {
    raise_if_interrupted();
    throw;
  }
}

}  // namespace frit::infer
