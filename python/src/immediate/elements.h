#pragma once

#include <array>

#include "handle.h"
#include "immediate/region.h"

namespace frit::python {

/// A computed operand where it lies on the host. It is valid until any Python code runs.
struct Elements {
  DType dtype = DType::Bool;
  bool is_weak = false;
  /// Whether it must stay on the CPU, as its results then must.
  bool is_placed = false;
  /// See `Access::is_thin`.
  bool is_thin = false;
  Region region;
  /// The first element and, if that is complex, its imaginary part.
  std::array<std::byte*, 2> parts = {};
  /// A number's own memory.
  std::array<Bits, 2> bits;

  int part_count() const { return is_complex(dtype) ? 2 : 1; }
  int width() const { return item_size(real_dtype(dtype)); }
};

/// Finds elements for the immediate path, outside any trace. What returns false has changed
/// nothing.
class Access {
 public:
  /// Where the array is in NumPy's layout of its root, if it has a few axes.
  static bool locate(const Handle& array, Region& region);

  /// Whether work on such parts makes a new program at each step, and so gains nothing from
  /// waiting. That is so for rows, and for parts whose sizes keep changing, as in a triangular
  /// loop.
  static bool is_thin(Handle& array, const Region& part);

  /// The element at in-range integers of a computed array of reals that has no layout and shares
  /// no memory, or else null. With `writes`, it may be overwritten, and that is counted.
  static std::byte* plain_element(Handle& array, nb::handle key, bool writes);

  /// A number, or an array that is computed. A small one is computed now if that is quick.
  static bool read(nb::handle object, Elements& elements);
  /// The same for a region of the array. A pending root is computed once small reads have cost as
  /// much as that would.
  static bool read(Handle& array, const Region& part, Elements& elements);

  /// Counts a small write. A few in a row, such as a stencil's borders, stay pending and fuse. More
  /// look like a loop that fills the array, so it and the value are then computed.
  static void prepare_write(Handle& array, const Region& part, nb::handle value);
  /// A region of the array, in memory that may be overwritten. A small array that shares its memory
  /// gets a copy, and `old` keeps the other alive. Call `note_write` afterwards.
  static bool open(Handle& array, const Region& part, Elements& elements,
                   std::shared_ptr<graph::Node>& old);
  static void note_write(Handle& array) { ++array.root().writes_; }
  /// Overwrites one element in the memory of a GPU.
  static bool write_on_device(Handle& array, const Region& element, nb::handle value);

  /// The view of a region, or an invalid object if its recipe cannot be found from that later.
  static nb::object view(Handle& array, const Region& part);

 private:
  static bool find(Handle& array, const Region& part, Elements& elements);
  static bool to_stored_order(const Handle& array, Region& part);
};

}  // namespace frit::python
