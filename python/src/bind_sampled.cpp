#include "base/fail.h"
#include "binding.h"
#include "frit/sampled.h"
#include "ops/core/axes.h"

namespace frit::python {
namespace {

Anything gradients(const Array& samples, const nb::args& spacings, const Axes& axes,
                   int edge_order) {
  const Dims along = ops::normalize_axes("gradient", axes, samples.ndim());
  std::vector<Array> each = to_arrays(spacings);
  if (each.empty()) each.emplace_back(1.0);
  if (each.size() == 1 && each[0].ndim() == 0) each.resize(along.size(), Array(each[0]));
  if (each.size() != along.size()) {
    fail(ErrorKind::Type, "gradient: got ", each.size(), " spacings for ", along.size(), " axes");
  }
  for (std::size_t i = 0; i < along.size(); ++i) {
    each[i] = gradient(samples, each[i], static_cast<int>(along[i]), edge_order);
  }
  return each.size() == 1 ? wrap(each[0]) : nb::cast(each);
}

// As in NumPy, a period leaves no place for `left` and `right`.
Array interpolated(const Array& x, const Array& xp, const Array& fp,
                   const std::optional<Array>& left, const std::optional<Array>& right,
                   const std::optional<Array>& period) {
  return period ? interp_periodic(x, xp, fp, *period) : interp(x, xp, fp, left, right);
}

void def_sliding(nb::module_& module, const char* name,
                 Array (*function)(const Array&, const Array&, Overlap), const char* mode,
                 const char* doc) {
  const auto slide = [=](const Array& x, const Array& y, const char* overlap) {
    return function(x, y, choose<Overlap>(name, overlap, {"full", "same", "valid"}));
  };
  module.def(name, slide, "a"_a, "v"_a, "mode"_a = mode, doc);
}

}  // namespace

void bind_sampled(nb::module_& module) {
  module.def(
      "interp", interpolated, "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none(),
      "period"_a = nb::none(),
      "The broken line through the points (xp, fp), at x. Without a period, xp must ascend.");
  module.def("gradient", gradients, "f"_a, "varargs"_a, "axis"_a = nb::none(), "edge_order"_a = 1,
             nb::sig("def gradient(f: ArrayLike, *varargs: ArrayLike, axis: typing.Any = None, "
                     "edge_order: int = 1) -> typing.Any"),
             "Finite differences along each axis, for a spacing or coordinates. See also grad.");
  module.def("trapezoid", trapezoid, "y"_a, "x"_a = nb::none(), "dx"_a = 1.0, "axis"_a = -1,
             "The integral along an axis, by the trapezoidal rule.");
  module.def("unwrap", unwrap, "p"_a, "discont"_a = nb::none(), "axis"_a = -1, nb::kw_only(),
             "period"_a = 2 * std::numbers::pi,
             "The phases, shifted by whole periods so that they do not jump.");
  def_sliding(module, "convolve", convolve, "full",
              "The convolution of two vectors, in mode 'full', 'same' or 'valid'.");
  def_sliding(module, "correlate", correlate, "valid",
              "The dot products of two vectors at each shift, in mode 'full', 'same' or 'valid'.");
  module.def("polyval", polyval, "p"_a, "x"_a,
             "The polynomial at x. The coefficient of the highest power comes first.");
}

}  // namespace frit::python
