#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace frit::transforms {

/// Enough for the shapes that a program alternates between, and few enough to search in a line.
inline constexpr std::size_t kTracesPerFunction = 256;

/// The most recently used traces of one function. It has no lock, but a `matches` or a destructor
/// that uses the cache itself does no harm.
template <class Entry>
class TraceCache {
 public:
  using Pointer = std::shared_ptr<const Entry>;

  struct Slot {
    std::uint64_t hash = 0;
    std::uint64_t last_use = 0;
    Pointer entry;
  };

  template <class Matches>
  Pointer find(std::uint64_t hash, const Matches& matches) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      if (slots_[i].hash != hash) continue;
      Pointer entry = slots_[i].entry;
      if (!matches(entry)) continue;
      if (i < slots_.size()) slots_[i].last_use = ++clock_;
      return entry;
    }
    return nullptr;
  }

  /// Returns the entry that made room, if any.
  Pointer add(std::uint64_t hash, Pointer entry) {
    if (slots_.size() < kTracesPerFunction) slots_.emplace_back();
    Slot& oldest = *std::ranges::min_element(slots_, {}, &Slot::last_use);
    return std::exchange(oldest, {hash, ++clock_, std::move(entry)}).entry;
  }

  /// `is_dropped` must not use the cache.
  template <class Predicate>
  void drop_if(const Predicate& is_dropped) {
    const auto is_kept = [&](const Slot& slot) { return !is_dropped(*slot.entry); };
    const auto rest = std::stable_partition(slots_.begin(), slots_.end(), is_kept);
    const std::vector<Slot> dropped(rest, slots_.end());
    slots_.erase(rest, slots_.end());
  }

  void clear() { const std::vector<Slot> dropped = std::exchange(slots_, {}); }
  const std::vector<Slot>& slots() const { return slots_; }

 private:
  std::vector<Slot> slots_;
  std::uint64_t clock_ = 0;
};

}  // namespace frit::transforms
