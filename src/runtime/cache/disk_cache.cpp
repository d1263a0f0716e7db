#include "runtime/cache/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "base/counters.h"
#include "base/environment.h"
#include "base/hash.h"
#include "base/text.h"
#include "runtime/cache/build_id.h"

namespace frit::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".kernel";
constexpr std::uintmax_t kMaxBytes = std::uintmax_t{256} << 20;
// Listing the folder takes longer than compiling, so only about one save in this many does.
constexpr std::uint64_t kSavesPerTrim = 256;

std::optional<fs::path> configured_folder() {
  if (const auto folder = environment_text("FRIT_CACHE_DIR")) return expand_home(*folder);
  return expand_home(environment_text("XDG_CACHE_HOME").value_or("~/.cache") + "/frit");
}

bool others_can_write(const struct stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && !others_can_write(status);
}

// Whether nobody else can replace what is ours in it. In a sticky folder, only the owner can.
bool is_safe_folder(const struct stat& status) {
  return S_ISDIR(status.st_mode) && (status.st_uid == geteuid() || status.st_uid == 0) &&
         (!others_can_write(status) || (status.st_mode & S_ISVTX) != 0);
}

void make_folders(const fs::path& folder) {
  fs::path above;
  for (const fs::path& name : folder) mkdir((above /= name).c_str(), S_IRWXU);
}

// The path has no links, and is checked from the top, so nobody else can change where it leads.
std::optional<fs::path> private_folder() {
  std::optional<fs::path> configured = configured_folder();
  if (!configured) return std::nullopt;
  *configured /= "kernels";
  std::error_code error;
  if (!fs::exists(*configured, error)) make_folders(*configured);
  fs::path folder;
  struct stat status = {};
  for (const fs::path& name : fs::canonical(*configured, error)) {
    folder /= name;
    if (lstat(folder.c_str(), &status) != 0 || !is_safe_folder(status)) return std::nullopt;
  }
  if (error || !is_private(status)) return std::nullopt;
  return folder;
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// Null if opening has failed.
File file_of(int descriptor, const char* mode) {
  File file(descriptor < 0 ? nullptr : fdopen(descriptor, mode));
  if (descriptor >= 0 && !file) close(descriptor);
  return file;
}

// Empty unless the file that is opened is a private one. It is marked as recently used.
std::string read_private(const fs::path& path) {
  const File file =
      file_of(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "r");
  struct stat status = {};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode) ||
      !is_private(status)) {
    return {};
  }
  futimens(fileno(file.get()), nullptr);
  std::string contents(status.st_size, '\0');
  contents.resize(std::fread(contents.data(), 1, contents.size(), file.get()));
  return contents;
}

// Renaming publishes the file whole or not at all.
void write_private(const fs::path& path, std::string_view contents) {
  std::string draft = concat(path.string(), ".XXXXXX");
  const File file = file_of(mkostemp(draft.data(), O_CLOEXEC), "w");
  if (!file) return;
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
}

// An entry is this checksum, then the binary. It covers the key, so a misnamed entry fails too.
std::string checksum(const Digest& key, std::string_view binary) {
  Hasher hasher;
  hasher.add(key);
  hasher.add(binary);
  return hasher.finish().hex();
}

void remove_oldest(const fs::path& folder) {
  std::error_code error;
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code vanished;
    const std::uintmax_t bytes = entry->file_size(vanished);
    if (vanished || entry->path().filename().string().find(kExtension) == std::string::npos)
      continue;
    entries.emplace_back(entry->last_write_time(vanished), bytes, entry->path());
    total += bytes;
  }
  std::ranges::sort(entries);
  for (const auto& [time, bytes, path] : entries) {
    if (total <= kMaxBytes) break;
    fs::remove(path, error);
    total -= bytes;
  }
}

std::optional<std::string> find_on_disk(const Digest& key) {
  const std::optional<fs::path> folder = private_folder();
  if (!folder) return std::nullopt;
  const std::string entry = read_private(*folder / concat(key.hex(), kExtension));
  const std::size_t header = std::min(key.hex().size(), entry.size());
  std::string binary = entry.substr(header);
  if (entry.substr(0, header) != checksum(key, binary)) return std::nullopt;
  return binary;
}

void save_to_disk(const Digest& key, std::string_view binary) {
  const std::optional<fs::path> folder = private_folder();
  if (!folder) return;
  write_private(*folder / concat(key.hex(), kExtension), concat(checksum(key, binary), binary));
  if (key.low % kSavesPerTrim == 0) remove_oldest(*folder);
}

}  // namespace

std::string cached_binary(std::initializer_list<std::string_view> ingredients,
                          FunctionRef<std::string()> compile) {
  Hasher hasher;
  hasher.add(build_id());  // Another build may write other code, or store it in another form.
  for (const std::string_view each : ingredients) hasher.add(each);
  const Digest key = hasher.finish();
  if (std::optional<std::string> binary = find_on_disk(key)) {
    ++counters.disk_cache_hits;
    return std::move(*binary);
  }
  std::string binary = compile();
  ++counters.compiles;
  save_to_disk(key, binary);
  return binary;
}

}  // namespace frit::runtime
