#include "binding.h"

#include <algorithm>
#include <string>

#include "base/fail.h"
#include "foreign.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "runtime/devices/transfer.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

// NumPy's "same_kind" casting allows any conversion that does not go down this order.
int kind_rank(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? 4 : 3;
  if (is_signed(dtype)) return 2;
  return is_unsigned(dtype) ? 1 : 0;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  if (shape.size() > target.size()) return false;
  return std::equal(shape.begin(), shape.end(), target.end() - shape.size(),
                    [](std::int64_t from, std::int64_t to) { return from == to || from == 1; });
}

}  // namespace

nb::object python_helper(const char* module, const char* name) {
  return nb::module_::import_(concat("frit.", module).c_str()).attr(name);
}

Device to_device(nb::handle device) {
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  if (PyUnicode_Check(device.ptr())) return Device(nb::str(device).c_str());
  fail(ErrorKind::Type, "device: expected a name such as 'cpu', not a ", class_name(device));
}

Array on_device(Array fresh, nb::handle device) {
  const graph::Node& node = *fresh.node();
  // A scalar on the CPU goes along with any array, as the number that it was made from would.
  if (device.is_none() && (node.is_placed || (fresh.ndim() == 0 && node.device.is_cpu())))
    return fresh;
  const Device target = device.is_none() ? node.device : to_device(device);
  return Array(runtime::place(std::move(fresh).node(), target));
}

Array fit_into(const char* operation, const Array& result, const Type& target) {
  if (result.type() == target) return result;
  if (kind_rank(result.dtype()) > kind_rank(target.dtype)) {
    fail(ErrorKind::Type, operation, ": a ", result.dtype(), " result cannot be written into a ",
         target.dtype, " array. Convert one of them with astype, or assign to a new name");
  }
  if (!broadcasts_to(result.shape(), target.shape)) {
    fail(ErrorKind::Value, operation, ": a result of shape ", result.shape(),
         " cannot be written into an array of shape ", target.shape);
  }
  return broadcast_to(result.astype(target.dtype), target.shape);
}

void check_cast(const char* operation, const Array& x, DType dtype, const char* casting) {
  if (std::string_view(casting) == "unsafe") return;
  const DType given = result_type(std::array{x, x.weak() ? zeros({}, dtype) : x});
  if (nb::bool_(numpy().attr("can_cast")(given, dtype, casting))) return;
  fail(ErrorKind::Type, operation, ": the rule '", casting, "' does not allow converting ", given,
       " to ", dtype);
}

nb::object deliver(const char* operation, Array result, nb::handle out) {
  if (out.is_none()) return wrap(std::move(result));
  if (PyTuple_Check(out.ptr()) && nb::len(out) == 1) out = tuple_items(out)[0];
  if (Handle* target = as_handle(out)) {
    target->write(fit_into(operation, result, target->type()));
  } else if (is_numpy_value(out)) {
    require_only_elements(out);
    numpy().attr("copyto")(out, wrap(std::move(result)).attr("__array__")());
  } else {
    fail(ErrorKind::Type, operation, ": out must be an array, not a ", class_name(out));
  }
  return nb::borrow(out);
}

nb::object view_of(nb::handle source, FunctionRef<Array(const Array&)> select) {
  if (Handle* handle = as_handle(source)) return handle->view(select);
  return wrap_mutable(select(asarray(to_array(source))));
}

nb::object views_of(nb::handle source, FunctionRef<std::vector<Array>(const Array&)> select) {
  if (Handle* handle = as_handle(source)) return handle->views(select);
  return as_handle(wrap_mutable(asarray(to_array(source))))->views(select);
}

int choice_index(const char* operation, std::string_view text,
                 std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    fail(ErrorKind::Value, operation, ": '", text, "' is not one of '", join(choices, "', '"), "'");
  }
  return static_cast<int>(found - choices.begin());
}

void def_forwarded(nb::handle type, const char* name, const char* module, const char* function,
                   const char* signature, const char* doc) {
  // It is found at the first call, when the package has been imported, and never released.
  const auto helper = std::make_shared<nb::handle>();
  const auto forward = [=](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
    if (!helper->is_valid()) *helper = python_helper(module, function).release();
    return (*helper)(self, *args, **kwargs);
  };
  nb::cpp_function_def(forward, nb::scope(type), nb::name(name), nb::is_method(),
                       nb::sig(concat("def ", name, signature).c_str()), doc);
}

}  // namespace frit::python
