#include "base/fail.h"
#include "binding.h"
#include "exchange.h"
#include "export.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "graph/node.h"
#include "operators.h"
#include "order.h"
#include "python_numbers.h"
#include "root_memory.h"
#include "subscript.h"
#include "trace_scope.h"

namespace frit::python {
namespace {

Dims byte_strides(Handle& self) {
  self.memory().strides_were_read = true;
  return self.strides();
}

Anything base(Handle& self) {
  return self.is_view() ? nb::borrow(self.root().object()) : nb::none();
}

void def_properties(nb::class_<Handle>& type) {
  type.def_prop_rw(
      "shape", [](const Handle& self) { return self.type().shape; }, &Handle::set_shape,
      "The length of each axis.");
  type.def_prop_ro(
      "dtype", [](const Handle& self) { return self.type().dtype; },
      "The type of the elements, as NumPy's object.");
  type.def_prop_ro(
      "ndim", [](const Handle& self) { return self.type().rank(); }, "The number of axes.");
  type.def_prop_ro(
      "size", [](const Handle& self) { return self.type().size(); }, "The number of elements.");
  type.def_prop_ro(
      "itemsize", [](const Handle& self) { return item_size(self.type().dtype); },
      "The bytes in one element.");
  type.def_prop_ro(
      "nbytes", [](const Handle& self) { return self.type().bytes(); },
      "The bytes in all the elements.");
  type.def_prop_ro("strides", byte_strides, "The bytes between neighbours along each axis.");
  type.def_prop_ro("base", base, "The array that this one is a view of, or None.");
  type.def_prop_ro("device", &Handle::device, "Where the elements are.");
  type.def_prop_ro(
      "flags",
      [](Handle& self) -> Anything { return python_helper("_layout", "Flags")(self.object()); },
      "NumPy's flags: c_contiguous, f_contiguous, owndata and writeable, which can be cleared.");
  type.def_prop_ro(
      "at", [](Handle& self) -> Anything { return python_helper("_updates", "At")(self.object()); },
      "x.at[key].set(values) gives an updated copy. So do add, subtract, multiply, divide, min and "
      "max.");
  type.def_prop_ro("_offset", &Handle::offset);
  type.def_prop_ro("_strides", &Handle::strides);
  type.def_prop_ro("_is_flat", &Handle::is_flat);
  type.def("_overlaps", &Handle::overlaps);
  type.def_prop_ro("_is_writable", &Handle::is_writable);
  type.def("_freeze", &Handle::freeze);
  type.def_prop_ro("_is_scalar", &Handle::is_scalar);
  type.def_prop_ro("_is_weak", &Handle::is_weak);
  type.def_prop_ro("_is_followed",
                   [](Handle& self) { return TraceScope::is_followed(self.read()); });
  type.def_prop_ro("_is_abstract", [](Handle& self) { return self.read().node()->abstract; });
}

Anything item(Handle& self, const nb::args& position) {
  if (position.empty()) return to_number(self.read());
  const nb::object key = position.size() == 1 ? nb::borrow(position[0]) : nb::borrow(position);
  const Array x = PyTuple_Check(key.ptr()) ? self.read() : ravel(self.read());
  return to_number(index(x, to_indices(key)));
}

nb::object host_array(const Handle& self, Exported exported) {
  return to_numpy(std::move(exported.storage), self.type(), exported.layout);
}

nb::object as_numpy(Handle& self, nb::handle dtype, nb::handle copy) {
  if (copy.is_none() && caller_needs_own_copy()) copy = Py_True;
  const bool is_copied_anyway =
      copy.ptr() == Py_True && self.is_row_major() && TraceScope::innermost_id() == 0;
  nb::object host =
      is_copied_anyway ? to_numpy(self.read()) : host_array(self, export_to_numpy(self));
  if (dtype.is_none() && copy.is_none()) return host;
  return numpy().attr("array")(host, dtype, "copy"_a = copy);
}

// An array on the host for NumPy to make a capsule of, and whether it is a copy.
Anything for_dlpack(Handle& self, const Anything& copy) {
  const Exported exported = export_to_dlpack(self, copy);
  return nb::make_tuple(host_array(self, exported), exported.is_copy);
}

void set_dlpack_flags(nb::handle capsule, bool is_copy, bool is_writable) {
  if (std::uint64_t* flags = dlpack_flags(capsule))
    *flags = (is_copy ? kDLPackIsCopied : 0) | (is_writable ? 0 : kDLPackReadOnly);
}

nb::bytes to_bytes(Handle& self, const Anything& order) {
  const Order wanted = to_order(order, Order::RowMajor);
  const Dims axes = ordered_axes(wanted == Order::Kept ? Order::RowMajor : wanted, self.object(),
                                 self.type().rank());
  return nb::bytes(to_numpy(self.read()).attr("transpose")(axes).attr("tobytes")());
}

// A copy of a scalar is a scalar, and one of an array with no axes is an array.
ArrayObject like(const Handle& model, Array value) {
  return model.is_scalar() ? wrap(std::move(value)) : wrap_mutable(std::move(value));
}

ArrayObject copy_in(Handle& self, Order order) {
  return laid_out(like(self, self.read()), order, self.object());
}

ArrayObject copy(Handle& self) { return copy_in(self, Order::Kept); }

// As in NumPy, only an explicit cast may drop an imaginary part, and it warns.
Array cast(const Array& x, DType dtype) {
  if (!is_complex(x.dtype()) || is_complex(dtype) || dtype == DType::Bool) return x.astype(dtype);
  const nb::object category = numpy().attr("exceptions").attr("ComplexWarning");
  if (PyErr_WarnEx(category.ptr(), "astype: the imaginary part is discarded", 1) != 0) {
    throw nb::python_error();
  }
  return real(x).astype(dtype);
}

ArrayObject astype(Handle& self, DType dtype, bool must_copy, const Anything& device, Order order) {
  const Array x = self.read();
  const bool moves = !device.is_none() && to_device(device) != x.device();
  const bool is_in_order = order == Order::Either
                               ? self.is_row_major() || has_order(self, Order::ColumnMajor)
                               : has_order(self, order);
  const bool may_be_itself = !must_copy && dtype == x.dtype() && !x.weak() && is_in_order;
  if (may_be_itself && !moves) return nb::borrow(self.object());
  Array converted = moves ? cast(x, dtype).to_device(to_device(device)) : cast(x, dtype);
  nb::object result = laid_out(like(self, std::move(converted)), order, self.object());
  return may_be_itself ? moved_copy(self, std::move(result)) : result;
}

ArrayObject astype_method(Handle& self, DType dtype, const Anything& order, const Anything& casting,
                          bool /*subok*/, bool must_copy, const Anything& device) {
  if (!casting.is_none()) check_cast("astype", self.read(), dtype, nb::str(casting).c_str());
  return astype(self, dtype, must_copy, device, to_order(order, Order::Kept));
}

ArrayObject astype_any(const ArrayLike& x, DType dtype, bool must_copy, const Anything& device) {
  const nb::object array =
      as_handle(x) != nullptr ? nb::object(x) : laid_out(wrap(to_array(x)), Order::Kept, x);
  return astype(*as_handle(array), dtype, must_copy, device, Order::Kept);
}

Anything round_scalar(Handle& self, std::optional<int> digits) {
  if (digits && is_number(self.object())) return rounded_number(self.read(), *digits);
  if (digits) return wrap(round(self.read(), *digits));
  return to_number(self.read()).attr("__round__")();
}

ArrayObject block_until_ready(Handle& self) {
  if (self.number() != nullptr) return nb::borrow(self.object());
  const Array value = self.read();
  eval({&value, 1});
  return nb::borrow(self.object());
}

ArrayObject moved_to(Handle& self, const Anything& device, const Anything& stream) {
  if (!stream.is_none()) {
    fail(ErrorKind::Value, "to_device: takes no stream. Call it inside `with frit.Stream(...)`");
  }
  const Device target = to_device(device);
  const Array x = self.read();
  const bool is_placed = x.node()->is_placed;
  if (x.device() != target || (self.is_scalar() && !is_placed))
    return moved_copy(self, laid_out(like(self, x.to_device(target)), Order::Kept, self.object()));
  // An array that would have gone along with any other stays where it is from now on.
  if (!is_placed && TraceScope::innermost_id() == 0) self.memory().pin();
  return nb::borrow(self.object());
}

void fill(Handle& self, const ArrayLike& value) { set_item(self, Py_Ellipsis, value); }

void def_methods(nb::class_<Handle>& type) {
  type.def("item", item, nb::sig("def item(self, *position: typing.Any) -> typing.Any"),
           "One element as a Python number: the only one, or the one at an index.");
  type.def(
      "tolist", [](Handle& self) -> Anything { return to_numpy(self.read()).attr("tolist")(); },
      "The elements as nested lists of Python numbers.");
  type.def("tobytes", to_bytes, "order"_a = "C",
           "The elements' bytes, by default in row-major order.");
  type.def("astype", astype_method, "dtype"_a, "order"_a = nb::none(), "casting"_a = nb::none(),
           "subok"_a = true, "copy"_a = true, nb::kw_only(), "device"_a = nb::none(),
           "Convert the elements. Integers wrap, floats saturate, and NaN becomes the integer 0.");
  type.def(
      "copy",
      [](Handle& self, const Anything& order) {
        return copy_in(self, to_order(order, Order::RowMajor));
      },
      "order"_a = nb::none(),
      "An array that later updates of this one do not reach. It costs nothing until one comes.");
  // matplotlib looks for this name. Without it, `hist` and others go element by element.
  type.def(
      "to_numpy", [](Handle& self) -> Anything { return as_numpy(self, nb::none(), nb::none()); },
      "The same as numpy.asarray(x): a read-only view of the elements on the host.");
  type.def(
      "is_integer",
      [](Handle& self) {
        return bool(nb::bool_(nb::float_(to_number(self.read())).attr("is_integer")()));
      },
      "Whether the one element is a whole number.");
  type.def("fill", fill, "value"_a, "Set every element.");
  type.def("block_until_ready", block_until_ready, "Compute the elements, and return the array.");
  type.def("to_device", moved_to, "device"_a, nb::kw_only(), "stream"_a = nb::none(),
           "A copy on a device such as 'gpu', or the array itself if it is there already.");

  type.def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                   "numpy.typing.NDArray[typing.Any]"));
  // So that annotations such as `ndarray[Any, dtype[float64]]` can be evaluated.
  type.attr("__class_getitem__") =
      nb::module_::import_("builtins")
          .attr("classmethod")(nb::handle(reinterpret_cast<PyObject*>(&Py_GenericAliasType)));
  type.def("__copy__", copy);
  type.def("__deepcopy__", [](Handle& self, nb::handle /*memo*/) { return copy(self); });
  // Dask reads these two: to plan its workers' memory, and to prefer frit's chunks to NumPy's.
  type.def("__sizeof__",
           [](Handle& self) { return self.type().bytes() + std::int64_t{sizeof self}; });
  type.attr("__array_priority__") = 1.0;
  type.def("__round__", round_scalar, "ndigits"_a = nb::none());
  // Otherwise `math` would take these through a float, and round large integers.
  for (const char* name : {"__trunc__", "__floor__", "__ceil__"}) {
    type.def(name, [name](Handle& self) { return nb::int_(to_number(self.read()).attr(name)()); });
  }
}

void def_forwarded_methods(nb::handle type) {
  def_forwarded(type, "setflags", "_layout", "set_flags",
                "(self, write: bool | None = None) -> None",
                "With write=False, refuse writes to this array from now on.");
  def_forwarded(type, "tofile", "_through_numpy", "to_file",
                "(self, fid: typing.Any, sep: str = '', format: str = '%s') -> None",
                "Write the elements to a file, as bytes or as text.");
  def_forwarded(type, "__repr__", "_printing", "array_repr", "(self) -> str");
  def_forwarded(type, "__str__", "_printing", "array_str", "(self) -> str");
  def_forwarded(type, "__format__", "_printing", "array_format", "(self, spec: str, /) -> str");
  def_forwarded(type, "__reduce_ex__", "_pickle", "reduce_array",
                "(self, protocol: typing.SupportsIndex, /) -> tuple[typing.Any, ...]");
  def_forwarded(
      type, "__dlpack__", "_dlpack", "to_capsule",
      "(self, /, *, stream: typing.Any = None, max_version: tuple[int, int] | None = None, "
      "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any");
  def_forwarded(type, "__dlpack_device__", "_dlpack", "device_of", "(self) -> tuple[int, int]");
  def_forwarded(type, "__array_namespace__", "_array_api", "namespace_of",
                "(self, /, *, api_version: str | None = None) -> typing.Any");
  def_forwarded(type, "__array_function__", "_dispatch", "array_function",
                "(self, *arguments: typing.Any) -> typing.Any");
}

}  // namespace

void bind_array(nb::module_& module) {
  numpy();
  const std::vector<PyType_Slot> slots = array_slots();
  nb::class_<Handle> type(
      module, "Array", nb::is_weak_referenceable(), nb::pooled(), nb::type_slots(slots.data()),
      "An array whose elements are computed when they are first read. Make one with asarray.");
  handle_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  def_properties(type);
  def_methods(type);
  def_forwarded_methods(type);
  module.def("_host_for_dlpack", for_dlpack, "x"_a, "copy"_a.none());
  module.def("_set_dlpack_flags", set_dlpack_flags);
  bind_scalar_type(module);
  module.def("astype", astype_any, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true,
             "device"_a = nb::none(), "The elements, converted to another dtype.");
}

}  // namespace frit::python
