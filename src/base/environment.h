#pragma once

#include <optional>
#include <string>

namespace frit {

/// An environment variable, unless it is unset or empty.
std::optional<std::string> environment_text(const char* variable);

/// The same, as a path that may start with `~`.
std::optional<std::string> environment_path(const char* variable);

/// Replaces a leading `~` or `~name` with that user's home, as a shell does outside quotes. Gives
/// nothing if the home is not known.
std::optional<std::string> expand_home(const std::string& path);

/// An environment variable as a number. Raises a value error if it is anything but a positive
/// integer.
std::optional<int> environment_count(const char* variable);

}  // namespace frit
