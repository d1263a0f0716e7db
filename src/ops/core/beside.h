#pragma once

#include <span>

#include "frit/array.h"
#include "runtime/devices/transfer.h"

namespace frit::ops {

/// `result`, on the device of `model`. For one that may read no element of it, or that was made on
/// the host.
inline Array beside(const Array& model, Array result) {
  const bool is_weak = result.weak();
  return Array(runtime::place_like(std::move(result).node(), *model.node()), is_weak);
}

/// The same, for the results of a function of several arrays.
inline std::vector<Array> beside(std::span<const Array> models, std::vector<Array> results) {
  for (const Array& model : models) {
    if (!model.node()->is_placed) continue;
    for (Array& result : results) result = beside(model, std::move(result));
    break;
  }
  return results;
}

}  // namespace frit::ops
