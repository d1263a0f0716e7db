#include "export.h"

#include <algorithm>
#include <string_view>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/manipulation.h"
#include "graph/trace.h"
#include "order.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"
#include "trace_scope.h"
#include "transforms/autodiff/derivative_trace.h"

namespace frit::python {
namespace {

// Handing out a view's whole parent computes it, keeps it alive, and may copy it. That is done for
// a parent of up to this size, or of up to twice the view's.
constexpr std::int64_t kSmallParentBytes = 16 << 10;

bool is_tracing() { return TraceScope::innermost_id() != 0 || graph::Trace::current() != nullptr; }

void refuse_derivative(Handle& array) {
  if (!is_tracing() || !transforms::carries_derivative(array.read().node())) return;
  fail(ErrorKind::Tracer, "a ", array.type(),
       " that is being differentiated was given to NumPy or another library, which would lose its "
       "derivative. Use frit's functions on it, or pass it through frit.stop_gradient first");
}

std::string_view module_of(PyObject* globals) {
  static PyObject* const key = PyUnicode_InternFromString("__name__");
  PyObject* name = globals != nullptr ? PyDict_GetItem(globals, key) : nullptr;
  if (name == nullptr || !PyUnicode_Check(name)) return {};
  if (const char* text = PyUnicode_AsUTF8AndSize(name, nullptr)) return text;
  PyErr_Clear();
  return {};
}

// The module of the Python code that is running.
std::string_view calling_module() { return module_of(PyEval_GetGlobals()); }

// NumPy's `as_strided` may reach any element of the array that its argument views.
bool may_look_around(Handle& array) {
  return array.memory().strides_were_read || calling_module() == "numpy.lib._stride_tricks_impl";
}

bool is_most_of_its_root(Handle& array) {
  return array.root().type().bytes() <= std::max(kSmallParentBytes, 2 * array.type().bytes());
}

// The array's place in its root, if it has one that other libraries can express.
std::optional<Layout> layout_in_root(Handle& array) {
  if (array.is_flat() || array.is_scalar() || array.type().size() == 0) return std::nullopt;
  if (is_tracing() && array.read().node()->trace != 0) return std::nullopt;
  Layout layout{array.offset(), array.strides()};
  const auto is_whole = [&](std::int64_t bytes) {
    return bytes % item_size(array.type().dtype) == 0;
  };
  if (!is_whole(layout.offset) || !std::ranges::all_of(layout.strides, is_whole))
    return std::nullopt;
  return layout;
}

// The same, in the row-major memory that the root really has, if that can be shared now.
std::optional<Layout> layout_in_storage(Handle& array) {
  if (is_tracing()) return std::nullopt;
  std::optional<Layout> layout = layout_in_root(array);
  if (!layout || array.root().is_row_major()) return layout;
  if (array.is_view()) return std::nullopt;
  return Layout{.strides = dense_strides(array.type(), other_axes(array.type().rank(), {}))};
}

// `target` is the host or the value's own device.
Storage private_elements(Array value, Device target) {
  const std::int64_t bytes = value.type().bytes();
  Storage storage = target.is_cpu() ? runtime::read(value.node()) : elements_on_device(value);
  // A value that was made only for this has no further use for the memory.
  std::move(value).node().reset();
  const bool is_private = storage.buffer.use_count() == 1 && !storage.buffer->borrowed();
  return is_private ? storage : runtime::duplicate(storage, bytes);
}

Exported copied(Handle& array, Order order, Device target) {
  const Dims axes = ordered_axes(order, array.object(), array.type().rank());
  Array value = std::ranges::is_sorted(axes) ? array.read() : transpose(array.read(), axes);
  return {.storage = private_elements(std::move(value), target),
          .bytes = array.type().bytes(),
          .layout = {.strides = dense_strides(array.type(), axes)},
          .is_copy = true};
}

Exported copied(Handle& array) { return copied(array, Order::RowMajor, array.device()); }

Exported shared(Handle& array, Sharing how, Layout layout) {
  return {array.memory().share(how), array.root().type().bytes(), std::move(layout), false};
}

Exported elements_for_numpy(Handle& array) {
  refuse_derivative(array);
  Handle& root = array.root();
  const bool can_share = root.is_row_major() && !is_tracing() && root.device().is_cpu();
  if (can_share && !array.is_view() && !array.is_scalar())
    return shared(array, Sharing::Snapshot, {.strides = array.strides()});
  std::optional<Layout> layout = layout_in_root(array);
  const bool is_dense_root =
      root.is_row_major() || is_dense(root.type(), root.strides(), axis_order(root.strides()));
  const bool wants_root =
      is_most_of_its_root(array) || array.writes_through() || may_look_around(array);
  if (!layout || !is_dense_root || !wants_root) return copied(array, Order::Kept, Device());
  if (can_share) return shared(array, Sharing::Snapshot, *std::move(layout));
  Exported whole = copied(root, Order::Kept, Device());
  whole.layout = *std::move(layout);
  return whole;
}

}  // namespace

Exported export_to_numpy(Handle& array) {
  try {
    return elements_for_numpy(array);
  } catch (const Error& error) {
    // Unlike its other operators, pandas's `@` never defers to the other operand.
    if (error.kind() != ErrorKind::Tracer || !calling_module().starts_with("pandas.")) throw;
    fail(ErrorKind::Tracer, "pandas asked for the elements of a traced ", array.type(),
         ", and cannot compute with it. Convert the table first, as in frit.asarray(table) @ x");
  }
}

// These hold what a LinearOperator's function returns, and the elements of a new Series.
bool caller_needs_own_copy() {
  std::string_view module = calling_module();
  // From SciPy 1.18 on, a helper converts it.
  if (module == "scipy._lib._array_api") {
    const nb::object caller =
        nb::handle(reinterpret_cast<PyObject*>(PyEval_GetFrame())).attr("f_back");
    if (!caller.is_none()) module = module_of(caller.attr("f_globals").ptr());
  }
  return module == "scipy.sparse.linalg._interface" || module == "pandas.core.construction";
}

Exported export_to_dlpack(Handle& array, nb::handle copy) {
  refuse_derivative(array);
  const bool must_copy = !copy.is_none() && nb::bool_(copy);
  const bool must_share = !copy.is_none() && !must_copy;
  if (const std::optional<Layout> layout = must_copy ? std::nullopt : layout_in_storage(array)) {
    // Some consumers take no gaps, and some no negative strides.
    const bool is_plain = is_dense(array.type(), layout->strides, axis_order(layout->strides));
    if (must_share || (is_plain && (is_most_of_its_root(array) || array.writes_through())))
      return shared(array, Sharing::Followed, *layout);
  }
  // Nothing can tell a copy of a scalar or of an empty array from the original.
  if (must_share && !array.is_scalar() && array.type().size() > 0) {
    throw nb::buffer_error(
        "__dlpack__: these elements can only be handed out as a copy. Leave copy=False out");
  }
  Exported exported = copied(array);
  exported.is_copy = !must_share;
  return exported;
}

Exported export_for_good(Handle& array) {
  refuse_derivative(array);
  const std::optional<Layout> layout = layout_in_storage(array);
  if (!layout || std::ranges::any_of(layout->strides, [](std::int64_t step) { return step < 0; }))
    return copied(array);
  return shared(array, Sharing::Both, *layout);
}

}  // namespace frit::python
