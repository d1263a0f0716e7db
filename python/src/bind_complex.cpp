#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/piecewise.h"
#include "operators.h"
#include "subscript.h"
#include "ufunc.h"

namespace frit::python {
namespace {

ArrayObject real_view(Handle& self) {
  if (!is_complex(self.type().dtype)) return nb::borrow(self.object());
  if (self.is_scalar()) return frozen(wrap(real(self.read()).with_weak(self.read().weak())));
  return self.view(&real);
}

ArrayObject imag_view(Handle& self) {
  if (self.is_scalar()) return frozen(wrap(imag(self.read()).with_weak(self.read().weak())));
  return is_complex(self.type().dtype) ? self.view(&imag) : frozen(wrap(zeros_like(self.read())));
}

ArrayObject conjugate_or_itself(Handle& self) {
  return is_complex(self.type().dtype) ? wrap(conj(self.read())) : nb::borrow(self.object());
}

template <ArrayObject (*kPart)(Handle&)>
void def_part(nb::module_& module, const char* name, const char* doc) {
  const auto assign = [](Handle& self, const ArrayLike& value) {
    set_item(*as_handle(kPart(self)), Py_Ellipsis, value);
  };
  array_class().def_prop_rw(name, kPart, assign, doc);
  const auto of_anything = [](const ArrayLike& x) {
    return kPart(*as_handle(as_handle(x) != nullptr ? nb::object(x) : wrap(asarray(to_array(x)))));
  };
  module.def(name, of_anything, "val"_a, doc);
}

nb::object to_python_complex(Handle& self) {
  if (self.type().size() != 1) {
    fail(ErrorKind::Type, "complex: an array of shape ", self.type().shape,
         " is not one number. Index or reduce it first");
  }
  refuse_lost_derivative("complex", self.read());
  return to_number(self.read().astype(DType::Complex128));
}

}  // namespace

void bind_complex(nb::module_& module) {
  def_part<real_view>(module, "real", "The real parts, as a view that writes through.");
  def_part<imag_view>(module, "imag",
                      "The imaginary parts, as a view. A real array gives read-only zeros.");
  constexpr const char* kConjugate = "x with its imaginary part negated.";
  def_ufuncs(module, {{{"conjugate", "conj"}, conj, kConjugate}});
  for (const char* name : {"conj", "conjugate"})
    array_class().def(name, conjugate_or_itself, kConjugate);
  array_class().def("__complex__", to_python_complex, nb::sig("def __complex__(self) -> complex"));
  module.def(
      "angle",
      [](const Array& z, bool in_degrees) { return in_degrees ? rad2deg(angle(z)) : angle(z); },
      "z"_a, "deg"_a = false, "The argument of each number, from -pi to pi, or in degrees.");
  module.def("make_complex", make_complex, "real"_a, "imag"_a,
             "The complex array with exactly these parts, infinities and signed zeros included.");
}

}  // namespace frit::python
