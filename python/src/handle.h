#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/scalar.h"
#include "frit/array.h"
#include "frit/indexing.h"

namespace frit::python {

namespace nb = nanobind;

class Recipe;
class RootMemory;

/// What a Python `frit.Array` is: a mutable handle to an immutable Array. A view has no value of
/// its own, but a parent and a recipe. Handles are used only with the interpreter's lock held.
class Handle {
 public:
  /// A scalar stands for a NumPy scalar: `t += 1` rebinds the name.
  Handle(nb::handle object, Array value, bool is_scalar);
  /// A scalar whose parts are known. If it is placed, that is on the CPU.
  Handle(nb::handle object, DType dtype, const std::array<Bits, 2>& number, bool is_placed);
  ~Handle();
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  const Type& type() const { return type_; }
  /// The parts of a known scalar that stands for one of NumPy's, or null.
  const Bits* number() const { return has_number_ ? number_.data() : nullptr; }
  bool is_placed_number() const { return is_placed_number_; }
  /// Whether it stands for a Python number.
  bool is_weak() const { return value_ && value_->weak(); }
  bool is_scalar() const { return is_scalar_; }
  bool is_view() const { return view_ != nullptr; }
  bool is_writable() const { return !is_scalar_ && !is_frozen_; }

  /// The handle that holds the elements: a view's parent, or this one. Two arrays can overlap only
  /// if they have the same root.
  Handle& root() { return *root_; }
  const Handle& const_root() const { return *root_; }
  /// The Python object that this handle lives in.
  nb::handle object() const { return object_; }

  /// Whether its root was made in the innermost TraceScope or around it, and not in a deeper one.
  bool is_in_reach() const;

  /// The current value. Inside a TraceScope, an array from outside gives its stand-in.
  Array read();

  /// Replaces the value with one of the same type, writing through if this is a view. Raises if
  /// it cannot be written, if the innermost TraceScope refuses, or if the value has a late error.
  void write(const Array& value);
  /// Writes `change(read())`. It is called again if another thread writes meanwhile.
  void update(FunctionRef<Array(const Array&)> change);
  /// Makes a scalar an array with no axes and writes it, for `t[...] = value`, which the array API
  /// standard allows on any result. A frozen or weak scalar raises.
  void write_scalar(const Array& value);
  /// Raises what `write` would.
  void require_writable();
  /// Whether this array, or a view of it, has ever been written.
  bool was_written() const { return writes_ > 0; }
  /// How often. Ask the root.
  std::uint64_t writes() const { return writes_; }

  /// The root's own value, unseen by any TraceScope. It waits for a Loan to end.
  Array& own_value();
  Device device();

  /// `select` applied to this array. If it only slices, transposes and reshapes, the result is a
  /// view wherever NumPy's would be.
  nb::object view(FunctionRef<Array(const Array&)> select);
  /// The view for a subscript whose arrays are traced integer scalars. `selected` is its value now.
  nb::object traced_view(const Indices& indices, Array selected);
  /// The view that `Recipe::extend` makes of these.
  nb::object picked_view(const Indices& positions, const Dims& axes, const Dims& steps);
  /// As `view`, for functions with several results. Returns a list.
  nb::list views(FunctionRef<std::vector<Array>(const Array&)> select);
  /// NumPy's `flat`: a view along one axis, whatever the layout. What is selected from it is a
  /// copy.
  nb::object flat();
  bool is_flat() const;

  /// How it is taken from its root, and whether it is read-only. A root has no steps.
  Recipe recipe() const;
  /// The view that the recipe takes from this array, or an invalid object if that needs a copy.
  nb::object view_like(const Recipe& recipe);

  /// Whether both name the same elements in the same order.
  bool is_same_view(Handle& other);
  /// False only if a write to one cannot change the other.
  bool overlaps(Handle& other);

  /// The strides in bytes that NumPy would have for this array.
  Dims strides() const;
  /// The bytes from its root's first element to its own.
  std::int64_t offset();
  /// Whether its strides are those of a new array.
  bool is_row_major() const;
  /// Makes a new root answer as an array with these strides would: to `strides`, to order "K", and
  /// on which reshapes are views. Its value is stored in row-major order all the same.
  void set_strides(Dims strides);

  /// For `x.shape = ...`. Its views go on naming the same elements.
  void set_shape(const Shape& shape);
  /// Refuses that from now on, as a stand-in for the caller's array must.
  void fix_shape() { has_fixed_shape_ = true; }

  /// Whether it reads memory that someone else can change.
  bool is_borrowed();
  /// Whether its updates go into such memory.
  bool writes_through() const;
  /// The root's. See root_memory.h.
  RootMemory& memory();

  /// The value of every array that is alive and is no view.
  static std::vector<Array> live_values();

  /// Makes writes an error, as they are for the diagonal that NumPy returns.
  void freeze() { is_frozen_ = true; }

 private:
  friend class Access;
  friend class Loan;
  friend class RootMemory;
  friend class TraceScope;
  struct View;

  Handle(nb::handle object, Type type, bool is_scalar);

  Array& value();
  const Recipe& view_recipe() const;
  Array probe() const;
  std::unique_ptr<View> start_view();
  bool locate(View& view);
  nb::object view_of_probe(const Array& probe, const Array& selected);
  nb::object make_view(std::unique_ptr<View> view, std::optional<Array> value, Type type);
  Array read_root();
  Array read_view();
  bool try_write(Array value, std::uint64_t writes_seen);
  void write_shared(const Array& value);
  void forget_views();
  void link_to(Handle& parent);
  void unlink();

  nb::handle object_;
  /// A root's value. A view keeps what it last read here, so that it is computed only once.
  /// A number makes its node on first use.
  std::optional<Array> value_;
  Type type_;
  std::array<Bits, 2> number_ = {};
  Handle* root_ = this;
  std::unique_ptr<View> view_;
  std::unique_ptr<RootMemory> memory_;
  /// A root and its views that keep a value form a ring, which a write empties.
  Handle* next_ = this;
  Handle* previous_ = this;
  /// Its neighbours in the list of all handles.
  Handle* older_;
  Handle* newer_ = nullptr;
  /// The innermost TraceScope when it was made.
  std::uint64_t scope_;
  std::uint64_t writes_ = 0;
  /// The reads and the writes of small parts since the last large write.
  std::int64_t small_reads_ = 0;
  std::int64_t small_writes_ = 0;
  /// A bit for each size, modulo 64, that its larger parts have had.
  std::uint64_t part_sizes_ = 0;
  bool has_fixed_shape_ = false;
  bool has_number_ = false;
  bool is_placed_number_ = false;
  bool is_scalar_;
  bool is_frozen_ = false;
};

/// Scalars have a subclass of their own, so that Python does not count them among collections.
class ScalarHandle : public Handle {
 public:
  ScalarHandle(nb::handle object, Array value) : Handle(object, std::move(value), true) {}
  ScalarHandle(nb::handle object, DType dtype, const std::array<Bits, 2>& number, bool is_placed)
      : Handle(object, dtype, number, is_placed) {}
};

/// The type `frit.Array` and that subclass, once `bind_array` has run.
inline PyTypeObject* handle_type = nullptr;
inline PyTypeObject* scalar_type = nullptr;

/// The handle in `object`, or null if it is anything else.
inline Handle* as_handle(nb::handle object) {
  const PyTypeObject* type = Py_TYPE(object.ptr());
  return type == handle_type || type == scalar_type ? nb::inst_ptr<Handle>(object) : nullptr;
}

/// A new Python array. Like a result in NumPy, it is a scalar if it has no axes.
nb::object wrap(Array value);

/// The same for what the immediate path has computed, which has no late error and shares nothing.
nb::object wrap_computed(std::shared_ptr<graph::Node> node);
nb::object wrap_number(DType dtype, const std::array<Bits, 2>& parts, bool is_placed);

/// A new Python array that can be updated even if it has no axes, as one from `zeros(())` can.
nb::object wrap_mutable(Array value);

/// As `wrap_mutable`, but it goes on sharing borrowed memory, which the other two would copy, and
/// its updates go there. Freeze it if the memory is read-only.
nb::object wrap_shared(Array value);

/// The node or, if it holds borrowed memory, which its owner can overwrite, a copy.
std::shared_ptr<graph::Node> detached(std::shared_ptr<graph::Node> node);

}  // namespace frit::python
