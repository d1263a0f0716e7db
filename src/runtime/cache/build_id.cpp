#include "runtime/cache/build_id.h"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <span>

#include "base/shape_math.h"
#include "base/text.h"

namespace frit::runtime {
namespace {

std::string id_among(std::string_view notes, std::int64_t alignment) {
  ElfW(Nhdr) note{};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::int64_t start = round_up(std::int64_t{sizeof note} + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with(ELF_NOTE_GNU))
      return std::string(notes.substr(start, note.n_descsz));
    notes.remove_prefix(
        std::min<std::size_t>(round_up(start + note.n_descsz, alignment), notes.size()));
  }
  return {};
}

int look_in_module(dl_phdr_info* module, std::size_t /*size*/, void* found) {
  const std::span segments(module->dlpi_phdr, module->dlpi_phnum);
  const auto here = reinterpret_cast<ElfW(Addr)>(&look_in_module) - module->dlpi_addr;
  const auto holds_frit = [&](const ElfW(Phdr) & each) {
    return each.p_type == PT_LOAD && here - each.p_vaddr < each.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_frit)) return 0;
  std::string& id = *static_cast<std::string*>(found);
  for (const ElfW(Phdr) & each : segments) {
    if (each.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* notes = reinterpret_cast<const char*>(module->dlpi_addr + each.p_vaddr);
    id += id_among({notes, each.p_memsz}, std::max<std::int64_t>(each.p_align, 4));
  }
  return 1;
}

std::string find_build_id() {
  std::string id;
  dl_iterate_phdr(look_in_module, &id);
  if (!id.empty()) return id;
  std::random_device random;
  return concat(random(), ' ', random(), ' ', random());
}

// Found while frit is loaded, since a thread that forks must not find the loader's lock held.
const std::string kBuildId = find_build_id();

}  // namespace

const std::string& build_id() { return kBuildId; }

}  // namespace frit::runtime
