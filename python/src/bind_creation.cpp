#include <cmath>

#include "base/fail.h"
#include "binding.h"
#include "exchange.h"
#include "foreign.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "function.h"
#include "ops/core/operands.h"
#include "order.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"

namespace frit::python {
namespace {

using OptionalDType = std::optional<DType>;
using OptionalShape = std::optional<Shape>;

nb::object share(nb::handle source, OptionalDType dtype, Order order, nb::handle device) {
  const bool is_foreign = as_handle(source) == nullptr;
  if (is_foreign) require_only_elements(source);
  nb::object shared = is_foreign ? share_gpu_memory(source) : nb::object();
  const Device home = shared.is_valid() ? as_handle(shared)->device() : Device();
  if (!device.is_none() && (is_foreign ? home : as_handle(source)->device()) != to_device(device)) {
    fail(ErrorKind::Value, "asarray: copy=False cannot be met, since the elements have to be ",
         "copied to ", to_string(to_device(device)), ". Leave copy=False out");
  }
  if (is_foreign && !shared.is_valid()) shared = share_host_memory(source);
  Handle* array = shared.is_valid() ? as_handle(shared) : nullptr;
  if (array == nullptr || array->type().dtype != dtype.value_or(array->type().dtype) ||
      (array->type().size() > 0 && !array->is_borrowed()) || !has_order(*array, order)) {
    fail(ErrorKind::Value, "asarray: copy=False needs aligned, row-major memory that already has ",
         "the dtype and the order, and this ", class_name(source),
         " does not offer it. Leave copy=False out");
  }
  return shared;
}

ArrayObject as_array(const ArrayLike& source, OptionalDType dtype, const Anything& order,
                     const Anything& device, const Anything& copy, const Anything& like) {
  require_own_kind(like);
  const Order layout = to_order(order, Order::Kept);
  const bool must_copy = !copy.is_none() && nb::bool_(copy);
  Handle* handle = as_handle(source);
  // As in NumPy, a scalar becomes an array that can be updated, unless a copy is forbidden.
  const bool may_be_itself =
      handle != nullptr && !must_copy && (!handle->is_scalar() || !copy.is_none()) &&
      handle->type().dtype == dtype.value_or(handle->type().dtype) && has_order(*handle, layout);
  if (may_be_itself && (device.is_none() || handle->device() == to_device(device)))
    return nb::borrow(source);
  if (!copy.is_none() && !must_copy) return share(source, dtype, layout, device);
  Array value = to_array(source, dtype);
  if (handle == nullptr || !device.is_none()) value = on_device(std::move(value), device);
  nb::object result = laid_out(wrap_mutable(std::move(value)), layout, source);
  return may_be_itself ? moved_copy(*handle, std::move(result)) : result;
}

ArrayObject new_array(const ArrayLike& source, OptionalDType dtype, const Anything& copy,
                      const Anything& order, const Anything& /*subok*/, int ndmin,
                      const Anything& device, const Anything& like) {
  ArrayObject result = as_array(source, dtype, order, device, copy, like);
  Shape shape = as_handle(result)->type().shape;
  if (std::ssize(shape) >= ndmin) return result;
  if (ndmin > kMaxRank) fail(ErrorKind::Value, "array: ndmin is ", ndmin, ", above ", kMaxRank);
  while (std::ssize(shape) < ndmin) shape.insert(shape.begin(), 1);
  return view_of(result, [&](const Array& x) { return reshape(x, shape); });
}

ArrayObject created(Array fresh, nb::handle order, nb::handle device) {
  return laid_out(wrap_mutable(on_device(std::move(fresh), device)),
                  to_order(order, Order::RowMajor));
}

void def_filled(nb::module_& module, const char* name, int value, const char* doc) {
  const auto fill = [value](Shape shape, OptionalDType dtype, const Anything& order,
                            const Anything& device) {
    return created((value == 0 ? zeros : ones)(std::move(shape), dtype.value_or(DType::Float64)),
                   order, device);
  };
  module.def(name, fill, "shape"_a, "dtype"_a = nb::none(), "order"_a = nb::none(), nb::kw_only(),
             "device"_a = nb::none(), doc);
}

ArrayObject filled(Shape shape, const Array& value, OptionalDType dtype, const Anything& order,
                   const Anything& device) {
  return created(full(std::move(shape), value, dtype), order, device);
}

ArrayObject filled_like(const ArrayLike& source, const Array& value, OptionalDType dtype,
                        const Anything& order, bool /*subok*/, const OptionalShape& shape,
                        const Anything& device) {
  const Array model = to_array(source);
  Array fresh = full(shape.value_or(model.shape()), value, dtype.value_or(model.dtype()));
  fresh = device.is_none() ? Array(runtime::place_like(std::move(fresh).node(), *model.node()))
                           : on_device(std::move(fresh), device);
  const nb::handle pattern = fresh.ndim() == model.ndim() ? nb::handle(source) : nb::none();
  return laid_out(wrap_mutable(std::move(fresh)), to_order(order, Order::Kept), pattern);
}

void def_filled_like(nb::module_& module, const char* name, int value, const char* doc) {
  const auto fill = [value](const ArrayLike& model, OptionalDType dtype, const Anything& order,
                            bool subok, const OptionalShape& shape, const Anything& device) {
    return filled_like(model, ops::constant(value), dtype, order, subok, shape, device);
  };
  module.def(name, fill, "a"_a, "dtype"_a = nb::none(), "order"_a = nb::none(), "subok"_a = true,
             "shape"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(), doc);
}

Array range(const std::optional<Array>& start, const std::optional<Array>& stop,
            const std::optional<Array>& step, OptionalDType dtype) {
  if (!start && !stop) fail(ErrorKind::Type, "arange: give a stop");
  return arange(start && stop ? *start : Array(0), stop ? *stop : *start, step.value_or(1), dtype);
}

Anything spaced(const Array& start, const Array& stop, std::int64_t num, bool endpoint,
                bool with_step, OptionalDType dtype, int axis, const Anything& device) {
  nb::object values =
      wrap(on_device(moveaxis(linspace(start, stop, num, endpoint, dtype), 0, axis), device));
  if (!with_step) return values;
  const std::int64_t intervals = endpoint ? num - 1 : num;
  const Array span = subtract(stop, start);
  return nb::make_tuple(values, intervals > 0 ? span / intervals : span * std::nan(""));
}

ArrayObject identity_band(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k,
                          OptionalDType dtype, const Anything& order, const Anything& device) {
  return created(eye(rows, columns, k, dtype.value_or(DType::Float64)), order, device);
}

Array identity(std::int64_t size, OptionalDType dtype) {
  return eye(size, {}, 0, dtype.value_or(DType::Float64));
}

}  // namespace

void bind_creation(nb::module_& module) {
  module.def("asarray", as_array, "a"_a, "dtype"_a = nb::none(), "order"_a = nb::none(),
             nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(), "like"_a = nb::none(),
             "A frit array as it is, or a copy of anything else. copy=False shares the memory.");
  module.attr("asanyarray") = module.attr("asarray");
  module.def("array", new_array, "object"_a, "dtype"_a = nb::none(), nb::kw_only(),
             "copy"_a.none() = true, "order"_a = nb::none(), "subok"_a = false, "ndmin"_a = 0,
             "device"_a = nb::none(), "like"_a = nb::none(),
             "A new array, from numbers, nested lists or another library's array.");
  module.def(
      "copy",
      [](const ArrayLike& x, const Anything& order, bool /*subok*/) -> ArrayObject {
        return laid_out(wrap_mutable(asarray(to_array(x))), to_order(order, Order::Kept), x);
      },
      "a"_a, "order"_a = nb::none(), "subok"_a = false,
      "An array that later updates of a do not reach.");

  def_filled(module, "zeros", 0, "An array of zeros, float64 by default.");
  def_filled(module, "ones", 1, "An array of ones, float64 by default.");
  def_filled(module, "empty", 0, "The same as zeros, which costs nothing until it is needed.");
  def_filled_like(module, "zeros_like", 0, "Zeros with the shape and dtype of a.");
  def_filled_like(module, "ones_like", 1, "Ones with the shape and dtype of a.");
  def_filled_like(module, "empty_like", 0, "The same as zeros_like.");
  module.def("full", filled, "shape"_a, "fill_value"_a, "dtype"_a = nb::none(),
             "order"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
             "An array filled with one value.");
  module.def("full_like", filled_like, "a"_a, "fill_value"_a, "dtype"_a = nb::none(),
             "order"_a = nb::none(), "subok"_a = true, "shape"_a = nb::none(), nb::kw_only(),
             "device"_a = nb::none(), "One value, with the shape and dtype of a.");

  module.def("arange", creating(range), "start"_a = nb::none(), "stop"_a = nb::none(),
             "step"_a = nb::none(), "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
             "start, start + step, ... below stop. One argument alone is the stop.");
  module.def("linspace", spaced, "start"_a, "stop"_a, "num"_a = 50, "endpoint"_a = true,
             "retstep"_a = false, "dtype"_a = nb::none(), "axis"_a = 0, nb::kw_only(),
             "device"_a = nb::none(), "num evenly spaced values, and with retstep their spacing.");
  module.def("eye", identity_band, "N"_a, "M"_a = nb::none(), "k"_a = 0, "dtype"_a = nb::none(),
             "order"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
             "A matrix with ones on diagonal k.");
  module.def("identity", identity, "n"_a, "dtype"_a = nb::none(), "The identity matrix.");
  module.def("tri", tri, "N"_a, "M"_a = nb::none(), "k"_a = 0, "dtype"_a = DType::Float64,
             "A matrix with ones on and below diagonal k.");
  module.def("tril", tril, "m"_a, "k"_a = 0, "The matrices, with zeros above diagonal k.");
  module.def("triu", triu, "m"_a, "k"_a = 0, "The matrices, with zeros below diagonal k.");
}

}  // namespace frit::python
