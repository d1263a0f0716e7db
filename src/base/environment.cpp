#include "base/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "base/fail.h"

namespace frit {
namespace {

// An empty name is this process's user.
std::optional<std::string> home_of(const std::string& name) {
  if (auto home = environment_text("HOME"); home && name.empty()) return home;
  constexpr std::size_t kEntryBytes = 16 << 10;
  std::vector<char> strings(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  if (name.empty()) {
    getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  } else {
    getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  }
  if (found == nullptr) return std::nullopt;
  return found->pw_dir;
}

}  // namespace

std::optional<std::string> environment_text(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<std::string> environment_path(const char* variable) {
  const auto text = environment_text(variable);
  if (!text) return std::nullopt;
  return expand_home(*text).value_or(*text);
}

std::optional<std::string> expand_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t end = std::min(path.find('/'), path.size());
  const auto home = home_of(path.substr(1, end - 1));
  if (!home) return std::nullopt;
  return *home + path.substr(end);
}

std::optional<int> environment_count(const char* variable) {
  const auto text = environment_text(variable);
  if (!text) return std::nullopt;
  int count = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, count).ptr != end || count < 1) {
    fail(ErrorKind::Value, variable, " must be a positive integer, not '", *text, "'");
  }
  return count;
}

}  // namespace frit
