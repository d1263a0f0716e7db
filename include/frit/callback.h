#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "frit/array.h"

/// Running the host's code from inside a traced function. Under `vmap` it runs for each member in
/// turn.
namespace frit {

using HostFunction = std::function<std::vector<Array>(std::span<const Array>)>;

/// `function` of the computed arguments, which must give arrays of the types `like`. It must have
/// no effect, since it runs only if its results are needed, and may run again. It has no derivative
/// but one that `custom_vjp` or `custom_jvp` gives it.
std::vector<Array> pure_callback(HostFunction function, const std::vector<Type>& like,
                                 std::span<const Array> arguments);

/// Calls `function` whenever the compiled code passes this place. A gradient may pass it twice.
void debug_callback(const std::function<void(std::span<const Array>)>& function,
                    std::span<const Array> arguments);

/// Prints a line in that way, with an argument in the place of each "{}".
void debug_print(const std::string& format, const std::vector<Array>& arguments = {});

}  // namespace frit
