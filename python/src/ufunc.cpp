#include "ufunc.h"

#include <array>
#include <string>

#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/folding.h"
#include "frit/products.h"
#include "function.h"
#include "immediate/operations.h"
#include "operators.h"
#include "order.h"
#include "stable_abi.h"

namespace frit::python {
namespace {

// A dict from names to ufuncs.
nb::handle registry;

struct Options {
  nb::handle out = Py_None;
  std::optional<DType> dtype;
  std::optional<Array> where;
  std::optional<std::string> casting;
  Order order = Order::Kept;
};

Array apply(const Ufunc& ufunc, PyObject* const* operands) {
  if (ufunc.unary != nullptr) return ufunc.unary(to_array(operands[0]));
  const auto [x, y] = to_operands(operands[0], operands[1]);
  return ufunc.binary(x, y);
}

nb::object apply_immediately(const Ufunc& ufunc, PyObject* const* operands) {
  if (ufunc.unary != nullptr) return immediate::apply(ufunc.formulas, ufunc.unary, operands[0]);
  if (ufunc.binary == matmul) return immediate::product(operands[0], operands[1]);
  return immediate::apply(ufunc.formulas, ufunc.binary, operands[0], operands[1]);
}

// `dtype` is the result's, which need not be the operands', as in `less`. NumPy knows theirs.
Array apply_with_dtype(const Ufunc& ufunc, PyObject* const* given, const Options& options) {
  std::vector<Array> operands;
  if (ufunc.unary != nullptr) {
    operands = {to_array(given[0])};
  } else {
    const auto [x, y] = to_operands(given[0], given[1]);
    operands = {x, y};
  }
  const nb::object dtypes = python_helper("_ufunc_methods", "operand_dtypes")(
      ufunc.names[0], operands, options.dtype, options.casting.value_or("same_kind").c_str());
  for (std::size_t i = 0; i < operands.size() && !dtypes.is_none(); ++i) {
    operands[i] = asarray(operands[i], to_dtype(dtypes[i]));
  }
  return ufunc.unary != nullptr ? ufunc.unary(operands[0]) : ufunc.binary(operands[0], operands[1]);
}

Options parse_options(const Ufunc& ufunc, nb::handle keywords) {
  Options options;
  if (!keywords.is_valid()) return options;
  for (const auto [key, value] : nb::borrow<nb::dict>(keywords)) {
    const std::string name = nb::str(key).c_str();
    if (name == "out") {
      options.out = value;
    } else if (name == "dtype") {
      options.dtype = nb::cast<std::optional<DType>>(value);
    } else if (name == "where") {
      if (value.ptr() != Py_True) options.where = to_array(value);
    } else if (name == "casting") {
      options.casting = nb::str(value).c_str();
    } else if (name == "order") {
      options.order = to_order(value, Order::Kept);
    } else if (name != "subok") {
      fail(ErrorKind::Type, ufunc.names[0], ": '", name,
           "' is not one of out, dtype, where and casting");
    }
  }
  return options;
}

// Where NumPy would leave elements undefined for lack of `out`, they are zero.
Array masked(const Array& result, const Options& options) {
  const nb::handle out = options.out;
  if (out.is_none()) return where(*options.where, result, zeros_like(result));
  const Array before = to_array(out);
  return where(*options.where, fit_into("where", result, before.type()), before);
}

nb::object call(const Ufunc& ufunc, PyObject* const* arguments, std::size_t count,
                nb::handle keywords) {
  if (count == ufunc.arity() && !keywords.is_valid()) {
    nb::object result = apply_immediately(ufunc, arguments);
    if (result.is_valid()) return result;
    return wrap_elementwise(apply(ufunc, arguments), {arguments, count});
  }
  if (count != ufunc.arity() && count != ufunc.arity() + 1) {
    fail(ErrorKind::Type, ufunc.names[0], " takes ", ufunc.arity(),
         " arrays and an optional out, but got ", count, " arguments");
  }
  Options options = parse_options(ufunc, keywords);
  if (count > ufunc.arity()) options.out = arguments[count - 1];
  if (PyTuple_Check(options.out.ptr()) && nb::len(options.out) == 1) {
    options.out = tuple_items(options.out)[0];
  }
  Array result = options.dtype || options.casting ? apply_with_dtype(ufunc, arguments, options)
                                                  : apply(ufunc, arguments);
  if (options.casting && !options.out.is_none()) {
    const DType target = to_array(options.out).dtype();
    check_cast(ufunc.names[0], result, target, options.casting->c_str());
    result = result.astype(target);
  }
  nb::object delivered =
      deliver(ufunc.names[0], options.where ? masked(result, options) : result, options.out);
  if (!options.out.is_none()) return delivered;
  if (options.order != Order::Kept)
    return laid_out(std::move(delivered), options.order, arguments[0]);
  follow_operands(*as_handle(delivered), {arguments, ufunc.arity()});
  return delivered;
}

bool has_foreign_operand(PyObject* arguments, PyObject* keywords) {
  if (has_foreign_argument(tuple_items(arguments).data(), Py_SIZE(arguments))) return true;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0;
       keywords != nullptr && PyDict_Next(keywords, &at, nullptr, &value) != 0;) {
    if (has_foreign_argument(&value, 1)) return true;
  }
  return false;
}

PyObject* call_slot(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return guard_slot<PyObject*>(nullptr, [&] {
    if (has_foreign_operand(arguments, keywords)) {
      nb::object result =
          hand_over(self, arguments, keywords != nullptr ? nb::borrow(keywords) : nb::dict());
      if (result.is_valid()) return result.release().ptr();
    }
    return call(*nb::inst_ptr<Ufunc>(self), tuple_items(arguments).data(), Py_SIZE(arguments),
                keywords)
        .release()
        .ptr();
  });
}

bool is_simple(nb::handle operand) {
  return as_handle(operand) != nullptr || is_plain_number(operand) ||
         is_ordinary_numpy_value(operand);
}

// `np.exp(x)` and `np.float64(2) * x` are common enough to be settled without calling Python.
nb::object array_ufunc(nb::handle /*self*/, nb::handle numpy_ufunc, const nb::str& method,
                       const nb::args& inputs, const nb::kwargs& keywords) {
  const nb::handle own = PyDict_GetItem(registry.ptr(), numpy_ufunc.attr("__name__").ptr());
  bool is_plain =
      own.is_valid() && keywords.empty() && std::string_view(method.c_str()) == "__call__";
  for (const nb::handle input : inputs) is_plain = is_plain && is_simple(input);
  if (is_plain) {
    return call(*nb::inst_ptr<Ufunc>(own), tuple_items(inputs).data(), inputs.size(), {});
  }
  return python_helper("_dispatch", "array_ufunc")(numpy_ufunc, method, inputs, keywords);
}

BinaryFunction binary_of(const Ufunc& ufunc) {
  if (ufunc.binary == nullptr) {
    fail(ErrorKind::Value, ufunc.names[0], ": only a function of two arrays can join elements");
  }
  return ufunc.binary;
}

void def_helpers_of_methods(nb::module_& module) {
  module.def(
      "_fold",
      [](const Ufunc& ufunc, const Array& x, int axis, const std::optional<Array>& initial) {
        return fold(binary_of(ufunc), x, axis, initial);
      },
      "ufunc"_a, "x"_a, "axis"_a, "initial"_a = nb::none());
  module.def("_running_fold", [](const Ufunc& ufunc, const Array& x, int axis) {
    return running_fold(binary_of(ufunc), x, axis);
  });
  module.def(
      "_deliver",
      [](const char* operation, const Array& result, const Anything& out) -> ArrayObject {
        return deliver(operation, result, out);
      },
      "operation"_a, "result"_a, "out"_a.none());
}

std::string documentation(const Ufunc& ufunc) {
  return concat(ufunc.names[0], ufunc.arity() == 1 ? "(x" : "(x1, x2",
                ", /, out=None, *, dtype=None, where=True, casting='same_kind')\n\n", ufunc.doc);
}

}  // namespace

void bind_ufunc_class(nb::module_& module) {
  static const std::array<PyType_Slot, 3> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(call_slot)},
       {Py_tp_new, reinterpret_cast<void*>(refuse_construction)},
       {0, nullptr}}};
  nb::class_<Ufunc> type(module, "ufunc", nb::type_slots(slots.data()), nb::dynamic_attr(),
                         nb::is_weak_referenceable(), "A function of each element.");
  type.def_prop_ro("nin", &Ufunc::arity, "The number of operands.");
  type.def("__repr__",
           [](const Ufunc& self) { return nb::str("<frit.ufunc '{}'>").format(self.names[0]); });
  type.def_prop_ro(
      "identity",
      [](const Ufunc& self) -> Anything {
        return nb::getattr(nb::getattr(numpy(), self.names[0], nb::none()), "identity", nb::none());
      },
      "The result of reducing nothing, or None.");
  const auto method = [&](const char* name, const char* parameters, const char* doc) {
    def_forwarded(type, name, "_ufunc_methods", name,
                  concat("(self, a: numpy.typing.ArrayLike, /, ", parameters).c_str(), doc);
  };
  method(
      "reduce", "axis: typing.Any = 0, **options: typing.Any) -> Array",
      "Join the elements along an axis. The options are dtype, out, keepdims, initial and where.");
  method("accumulate", "axis: int = 0, **options: typing.Any) -> Array",
         "Every step of reduce. The options are dtype and out.");
  method("reduceat", "indices: numpy.typing.ArrayLike, axis: int = 0) -> Array",
         "Reduce the stretches that start at some positions. NumPy runs this on a host copy.");
  method("outer", "b: numpy.typing.ArrayLike, **options: typing.Any) -> Array",
         "The function of every pair of an element of a and an element of b.");
  method("at", "indices: typing.Any, b: numpy.typing.ArrayLike | None = None) -> None",
         "Apply the function to a[indices] in place, once for each time that a position is named.");
  def_helpers_of_methods(module);
  bind_function_class(module);

  registry = nb::dict().release();
  module.def(
      "_find_ufunc", [](const nb::str& name) -> Anything { return registry.attr("get")(name); },
      "name"_a);
  array_class().def("__array_ufunc__", array_ufunc);
}

void def_ufuncs(nb::module_& module, std::initializer_list<Ufunc> ufuncs) {
  for (const Ufunc& ufunc : ufuncs) {
    const nb::object object = nb::cast(ufunc, nb::rv_policy::copy);
    object.attr("__name__") = ufunc.names[0];
    object.attr("__doc__") = documentation(ufunc).c_str();
    object.attr("__module__") = module.attr("__name__");
    for (const char* name : ufunc.names) {
      module.attr(name) = object;
      registry[name] = object;
    }
  }
}

}  // namespace frit::python
