#pragma once

#include "base/buffer.h"
#include "handle.h"
#include "layout.h"

/// Which memory another library gets for an array. It is never that of a copy or of pending work.
namespace frit::python {

struct Exported {
  /// It may hold all of a view's parent.
  Storage storage;
  std::int64_t bytes;
  Layout layout;
  /// Whether a write to it cannot reach the array.
  bool is_copy;
};

/// On the host, with the array's own strides wherever a program could rely on them. A small view of
/// a large array otherwise gets a compact copy, whose axes lie in the same order.
Exported export_to_numpy(Handle& array);

/// Whether the code that asks for a NumPy array will take it for its own, and write to it.
bool caller_needs_own_copy();

/// On the array's device. `copy` is None or a bool; if False cannot be met, that is a BufferError.
Exported export_to_dlpack(Handle& array, nb::handle copy);

/// For a protocol that never gives the memory back, so the array shares it from now on.
Exported export_for_good(Handle& array);

}  // namespace frit::python
