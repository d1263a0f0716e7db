#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/function_ref.h"

/// Compiled code that outlives the process, in FRIT_CACHE_DIR or the user's cache folder. A cache
/// that is missing, damaged or unwritable only costs time. One that others could write to is not
/// used, since its contents are run.
namespace frit::runtime {

/// What `compile` makes of the `ingredients`. It is called only if the result is not on disk.
std::string cached_binary(std::initializer_list<std::string_view> ingredients,
                          FunctionRef<std::string()> compile);

}  // namespace frit::runtime
