#include "bind_padding.h"

#include "base/fail.h"
#include "binding.h"
#include "frit/padding.h"
#include "ops/core/axes.h"

namespace frit::python {
namespace {

// The first five are PadMode's, and the next four PadStatistic's.
enum class Mode : std::uint8_t {
  Constant,
  Edge,
  Reflect,
  Symmetric,
  Wrap,
  Maximum,
  Minimum,
  Mean,
  Median,
  LinearRamp,
  Empty
};

// The one option that a mode has, if any.
std::string_view option_of(Mode mode) {
  if (mode == Mode::Constant) return "constant_values";
  if (mode == Mode::Reflect || mode == Mode::Symmetric) return "reflect_type";
  if (mode == Mode::LinearRamp) return "end_values";
  return mode >= Mode::Maximum && mode <= Mode::Median ? "stat_length" : "";
}

// They broadcast to one pair for each axis. A dict names the axes that it gives them for.
PadWidths to_pairs(nb::handle given, int rank) {
  PadWidths pairs;
  if (PyDict_Check(given.ptr())) {
    pairs.resize(rank);
    for (const auto [axis, pair] : nb::borrow<nb::dict>(given)) {
      pairs[ops::normalize_axis("pad", to_integer(axis), rank)] = to_pairs(pair, 1)[0];
    }
    return pairs;
  }
  for (const nb::handle pair : numpy().attr("broadcast_to")(given, nb::make_tuple(rank, 2))) {
    pairs.emplace_back(to_integer(pair[0]), to_integer(pair[1]));
  }
  return pairs;
}

Array pad_in_mode(const Array& x, const PadWidths& widths, Mode mode, nb::handle option) {
  switch (mode) {
    case Mode::Empty:
    case Mode::Constant: {
      const Array values = option.is_none() ? Array(0) : to_array(option);
      return values.ndim() == 0 ? pad(x, widths, PadMode::Constant, values)
                                : pad_with_constants(x, widths, values);
    }
    case Mode::Reflect:
    case Mode::Symmetric:
      if (!option.is_none() && choice_index("pad", nb::str(option).c_str(), {"even", "odd"}) == 1) {
        return pad_with_odd_reflection(x, widths, static_cast<PadMode>(mode));
      }
      [[fallthrough]];
    case Mode::Edge:
    case Mode::Wrap: return pad(x, widths, static_cast<PadMode>(mode));
    case Mode::LinearRamp:
      return pad_with_ramp(x, widths, option.is_none() ? Array(0) : to_array(option));
    case Mode::Maximum:
    case Mode::Minimum:
    case Mode::Mean:
    case Mode::Median: break;
  }
  const auto statistic =
      static_cast<PadStatistic>(static_cast<int>(mode) - static_cast<int>(Mode::Maximum));
  return pad_with_statistic(
      x, widths, statistic,
      option.is_none() ? std::nullopt : std::optional(to_pairs(option, x.ndim())));
}

ArrayObject padded(const Array& x, const Anything& widths, const Anything& mode,
                   const nb::kwargs& options) {
  if (PyCallable_Check(mode.ptr()) != 0) {
    return python_helper("_dispatch", "on_host")(numpy().attr("pad"),
                                                 nb::make_tuple(x, widths, mode), options);
  }
  const nb::str name(mode);
  const auto how = choose<Mode>("pad", name.c_str(),
                                {"constant", "edge", "reflect", "symmetric", "wrap", "maximum",
                                 "minimum", "mean", "median", "linear_ramp", "empty"});
  nb::handle option = Py_None;
  for (const auto [key, value] : options) {
    if (nb::str(key).c_str() != option_of(how)) {
      fail(ErrorKind::Value, "pad: mode '", name.c_str(), "' has no option ", nb::str(key).c_str());
    }
    option = value;
  }
  return wrap(pad_in_mode(x, to_pairs(widths, x.ndim()), how, option));
}

}  // namespace

void def_pad(nb::module_& module) {
  module.def("pad", padded, "array"_a, "pad_width"_a, "mode"_a = "constant", "options"_a,
             "Extend the axes, in any of NumPy's modes. The options are constant_values, "
             "end_values, stat_length and reflect_type.");
}

}  // namespace frit::python
