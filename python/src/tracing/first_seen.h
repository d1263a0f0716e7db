#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "frit/small_vector.h"

namespace frit::python {

/// Where objects first came in a walk over trees, so that one that comes twice can stay one.
class FirstSeen {
 public:
  /// Whether an object of the walk has references beyond its parent's and the walk's own.
  static bool may_repeat(nanobind::handle object) { return Py_REFCNT(object.ptr()) > 2; }

  std::optional<std::uint32_t> find(nanobind::handle object) const {
    for (const auto& [address, position] : few_) {
      if (address == object.ptr()) return position;
    }
    if (!many_) return std::nullopt;
    const auto found = many_->find(object.ptr());
    return found != many_->end() ? std::optional(found->second) : std::nullopt;
  }

  void add(nanobind::handle object, std::uint32_t position) {
    if (few_.size() < kFew) return few_.push_back({object.ptr(), position});
    if (!many_) many_.emplace();
    many_->emplace(object.ptr(), position);
  }

 private:
  static constexpr std::size_t kFew = 8;

  struct Entry {
    PyObject* address;
    std::uint32_t position;
  };

  SmallVector<Entry, kFew> few_;
  std::optional<std::unordered_map<PyObject*, std::uint32_t>> many_;
};

}  // namespace frit::python
