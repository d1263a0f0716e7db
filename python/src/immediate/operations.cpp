#include "immediate/operations.h"

#include <algorithm>

#include "backends/reference/cursor.h"
#include "base/counters.h"
#include "error_state.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/numbers.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/origin.h"
#include "graph/trace.h"
#include "immediate/numbers.h"
#include "order.h"
#include "row_swap.h"
#include "runtime/lazy/immediate.h"
#include "trace_scope.h"

namespace frit::python::immediate {
namespace {

using runtime::kMostImmediateElements;

// Past this, the temporaries of a thin part leave the cache.
constexpr std::int64_t kMostThinElements = 1 << 14;
constexpr std::size_t kResultScratch = kMostSlots;

bool is_untraced() { return TraceScope::innermost_id() == 0 && graph::Trace::current() == nullptr; }

// Masks are as quick as rows, since they take so little memory.
bool is_light(const Elements& x) { return x.is_thin || x.dtype == DType::Bool; }

bool is_worth_doing(std::int64_t size, bool is_light) {
  const std::int64_t most = is_light ? kMostThinElements : kMostImmediateElements;
  return size == 1 || (size <= most && runtime::may_run_immediately());
}

// Otherwise its formula would have to check the range.
void narrow_integer(Elements& number, const Elements& other) {
  if (!number.is_weak || number.dtype != DType::Int64 || other.is_weak || !is_integer(other.dtype))
    return;
  const auto value = from_bits<std::int64_t>(number.bits[0]);
  if (value < decode<std::int64_t>(other.dtype, lowest(other.dtype)) ||
      (value > 0 && number.bits[0] > highest(other.dtype)))
    return;
  number.dtype = other.dtype;
  number.is_weak = false;
}

// `power` has formulas of its own for some exponents that it knows.
const Formula* find_power(Formulas& formulas, const Elements& x, const Elements& y) {
  static Formulas& squares = *new Formulas;
  static Formulas& roots = *new Formulas;
  if (y.region.rank > 0) return formulas.find(Binary{power}, x, y);
  if (is_complex(y.dtype) || is_half(y.dtype)) return nullptr;
  Bits bits = 0;
  std::memcpy(&bits, y.parts[0], y.width());
  const auto exponent = decode<double>(y.dtype, bits);
  const auto known = [&](const Array& base, const Array& like) {
    return power(base, Array(graph::constant(like.dtype(), exponent), like.weak()));
  };
  if (exponent == 2) return squares.find(known, x, y);
  if (exponent == 0.5) return roots.find(known, x, y);
  const auto single = static_cast<float>(exponent);
  const bool is_special = single == 2 || single == 0.5F || std::abs(single) == 1 || single == 0;
  return is_special || is_complex(x.dtype) ? nullptr : formulas.find(Binary{power}, x, y);
}

const Formula* find(Formulas& formulas, Binary function, Elements& x, Elements& y) {
  // The operands of `ldexp` do not meet in one dtype.
  if (x.dtype != y.dtype && function != Binary{ldexp}) {
    narrow_integer(x, y);
    narrow_integer(y, x);
  }
  return function == power ? find_power(formulas, x, y) : formulas.find(function, x, y);
}

nb::object result_of(const Formula& formula, const Elements& x, const Elements& y,
                     const Region& shape, std::span<PyObject* const> operands) {
  nb::object result = make_result(formula.dtype(), shape, x.is_placed || y.is_placed,
                                  [&](const auto& parts) { formula.run(x, y, shape, parts); });
  if (shape.rank > 1 && !std::ranges::all_of(operands, keeps_axes_in_order))
    follow_operands(*as_handle(result), operands);
  return result;
}

Array assigned(const Array& target, const Array& value) { return asarray(value, target.dtype()); }

bool is_small_part(Handle& x, const Region& part) {
  return part.size > 0 && (part.size <= kMostImmediateElements ||
                           (part.size <= kMostThinElements && Access::is_thin(x, part)));
}

// The result goes through scratch memory, so the value may overlap the target.
bool write(Formulas& formulas, Binary function, Handle& x, const Region& part, nb::handle value) {
  if (!x.is_writable() || !is_small_part(x, part)) return false;
  // An update of all of an array is one more link of a chain, and no sign of a loop over its parts.
  if (part.size < x.root().type().size()) Access::prepare_write(x, part, value);
  Elements target;
  Elements source;
  target.dtype = x.type().dtype;
  if (!is_worth_doing(part.size, true) || !Access::read(value, source)) return false;
  Region both = part;
  if (!both.widen_to(source.region) || !both.has_shape_of(part)) return false;
  // A float that no integer can hold is an error.
  if (source.is_weak && is_inexact(source.dtype) && is_integer(target.dtype)) return false;
  const bool is_copy = function == assigned && source.dtype == target.dtype;
  if (!is_copy && !is_unwatched()) return false;
  const Formula* formula = find(formulas, function, target, source);
  graph::NodePtr old;
  if (formula == nullptr || formula->dtype() != target.dtype || !Access::open(x, part, target, old))
    return false;
  const std::array<std::byte*, 2> result = {
      scratch(kResultScratch, part.size),
      is_complex(target.dtype) ? scratch(kResultScratch + 1, part.size) : nullptr};
  formula->run(target, source, both, result);
  both.make_dense(target.width());
  for (int i = 0; i < target.part_count(); ++i)
    copy_region(result[i], both, target.parts[i], target.region, target.width());
  Access::note_write(x);
  return true;
}

bool is_view_of_part(Handle& x, const Region& part, Handle& value) {
  Region other;
  if (&value.root() != &x.root() || value.type().dtype != x.type().dtype ||
      !Access::locate(value, other) || other.offset != part.offset || !other.has_shape_of(part))
    return false;
  for (int axis = 0; axis < part.rank; ++axis) {
    if (part.shape[axis] > 1 && part.strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

bool select(Handle& x, nb::handle key, Region& part, bool& is_element) {
  Region whole;
  return x.type().rank() > 0 && is_untraced() && Access::locate(x, whole) &&
         whole.select(key, part, is_element) && part.size > 0;
}

graph::NodePtr filled(DType dtype, const Region& shape, bool is_placed,
                      FunctionRef<void(const std::array<std::byte*, 2>&)> fill) {
  const auto make_part = [&] {
    const DType part = real_dtype(dtype);
    graph::NodePtr node =
        graph::stored({part, shape.lengths()}, Storage::allocate(shape.size * item_size(part)));
    node->is_placed = is_placed;
    return node;
  };
  graph::NodePtr real = make_part();
  graph::NodePtr imag = is_complex(dtype) ? make_part() : nullptr;
  fill({real->storage.data(), imag ? imag->storage.data() : nullptr});
  return imag ? graph::pair(std::move(real), std::move(imag)) : real;
}

Bits load(const std::byte* element, int width) {
  Bits bits = 0;
  reference::visit_width(width, [&](auto item) { std::memcpy(&bits, element, sizeof item); });
  return bits;
}

// It is read-only, since `x[0][...] = 1` would not reach x.
nb::object element_of(DType dtype, const std::array<Bits, 2>& parts) {
  nb::object result = wrap_number(dtype, parts, false);
  nb::inst_ptr<Handle>(result)->freeze();
  return result;
}

bool set_plain_element(Handle& x, nb::handle key, nb::handle value) {
  const DType dtype = x.type().dtype;
  if (dtype == DType::Bool && PyBool_Check(value.ptr())) {
    std::byte* flag = Access::plain_element(x, key, true);
    if (flag != nullptr) *flag = static_cast<std::byte>(value.is(Py_True));
    return flag != nullptr;
  }
  const Number number(value.ptr());
  const bool fits = dtype == DType::Int64
                        ? number.kind == Number::Kind::Integer
                        : dtype == DType::Float64 && number.kind == Number::Kind::Float;
  std::byte* element = fits ? Access::plain_element(x, key, true) : nullptr;
  if (element != nullptr) std::memcpy(element, &number.bits, sizeof(Bits));
  return element != nullptr;
}

// A loop over the rows of a pending array should not compute it again for each.
bool read_operand(nb::handle object, Elements& elements) {
  if (Access::read(object, elements)) return true;
  Handle* array = as_handle(object);
  Region part;
  if (array != nullptr && array->is_view() && Access::locate(*array, part) &&
      is_small_part(*array, part) && Access::is_thin(*array, part)) {
    Elements unused;
    Access::read(*array, part, unused);
  }
  return false;
}

}  // namespace

bool is_unwatched() { return is_untraced() && !graph::is_noting_origins() && error_state() == 0; }

nb::object make_result(DType dtype, const Region& shape, bool is_placed,
                       FunctionRef<void(const std::array<std::byte*, 2>&)> fill) {
  if (shape.rank == 0) {
    std::array<Bits, 2> bits = {};
    fill({reinterpret_cast<std::byte*>(bits.data()), reinterpret_cast<std::byte*>(&bits[1])});
    return wrap_number(dtype, bits, is_placed);
  }
  counters.launches.fetch_add(1, std::memory_order_relaxed);
  return wrap_computed(filled(dtype, shape, is_placed, fill));
}

graph::NodePtr copy_of(Handle& view) {
  Elements source;
  const Type& type = view.type();
  if (type.size() > kMostImmediateElements || !runtime::may_run_immediately() ||
      !Access::read(view.object(), source))
    return nullptr;
  Region dense = source.region;
  dense.make_dense(source.width());
  return filled(type.dtype, dense, source.is_placed, [&](const auto& parts) {
    for (int i = 0; i < source.part_count(); ++i)
      copy_region(source.parts[i], source.region, parts[i], dense, source.width());
  });
}

nb::object apply(Formulas& formulas, Array (*function)(const Array&), nb::handle x) {
  Elements operand;
  if (!is_unwatched() || !read_operand(x, operand) ||
      !is_worth_doing(operand.region.size, is_light(operand)))
    return {};
  const auto of_first = [&](const Array& first, const Array& /*same*/) { return function(first); };
  const Formula* formula = formulas.find(of_first, operand, operand);
  if (formula == nullptr) return {};
  return result_of(*formula, operand, operand, operand.region, std::array{x.ptr()});
}

nb::object apply(Formulas& formulas, Binary function, nb::handle x, nb::handle y) {
  Elements left;
  Elements right;
  if (!is_unwatched() || !read_operand(x, left) || !read_operand(y, right)) return {};
  Region shape;
  if (!shape.widen_to(left.region) || !shape.widen_to(right.region)) return {};
  const bool is_thin = (is_light(left) && is_light(right) && left.region.size == shape.size) ||
                       (left.is_thin && left.region.size == shape.size) ||
                       (right.is_thin && right.region.size == shape.size);
  const Formula* formula =
      is_worth_doing(shape.size, is_thin) ? find(formulas, function, left, right) : nullptr;
  if (formula == nullptr) return {};
  return result_of(*formula, left, right, shape, std::array{x.ptr(), y.ptr()});
}

bool apply_in_place(Formulas& formulas, Binary function, Handle& x, nb::handle y) {
  Region whole;
  return is_untraced() && Access::locate(x, whole) && write(formulas, function, x, whole, y);
}

nb::object get_item(Handle& x, nb::handle key) {
  if (TraceScope::innermost_id() != 0) return {};
  const DType dtype = x.type().dtype;
  if (const std::byte* element = Access::plain_element(x, key, false))
    return element_of(dtype, {load(element, item_size(dtype))});
  Region part;
  bool is_element = false;
  if (!select(x, key, part, is_element)) return {};
  if (!is_element) {
    note_row_taken();
    return Access::view(x, part);
  }
  Elements element;
  if (!Access::read(x, part, element)) return {};
  const auto part_at = [&](int i) { return load(element.parts[i], element.width()); };
  return element_of(dtype, {part_at(0), is_complex(dtype) ? part_at(1) : 0});
}

bool set_item(Handle& x, nb::handle key, nb::handle value) {
  static Formulas& formulas = *new Formulas;
  Region part;
  bool is_element = false;
  if (!x.is_writable() || TraceScope::innermost_id() != 0) return false;
  if (set_plain_element(x, key, value)) return true;
  if (!select(x, key, part, is_element)) return false;
  if (Handle* source = as_handle(value); source != nullptr && source->is_view()) {
    // `x[i] += y` updates a view, and then assigns it to the place that it already has.
    if (is_view_of_part(x, part, *source)) return true;
    if (&source->root() == &x.root() && PyLong_CheckExact(key.ptr()) &&
        is_called_from_compiled_code())
      return false;
  }
  return write(formulas, assigned, x, part, value) ||
         (is_element && Access::write_on_device(x, part, value));
}

nb::object transposed(Handle& x) {
  Region whole;
  if (x.type().rank() == 0 || !is_untraced() || !Access::locate(x, whole) || whole.size == 0)
    return {};
  std::reverse(whole.shape.begin(), whole.shape.begin() + whole.rank);
  std::reverse(whole.strides.begin(), whole.strides.begin() + whole.rank);
  return Access::view(x, whole);
}

}  // namespace frit::python::immediate
