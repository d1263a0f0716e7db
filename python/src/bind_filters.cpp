#include <nanobind/stl/string.h>

#include "binding.h"
#include "frit/fft.h"
#include "frit/ndimage.h"
#include "frit/nn.h"
#include "frit/signal.h"

// The Python modules of the same names give these SciPy's signatures.
namespace frit::python {
namespace {

using Arrays = std::vector<Array>;

fft::Norm to_norm(const Anything& norm) {
  if (norm.is_none()) return fft::Norm::Backward;
  return choose<fft::Norm>("fft: norm", nb::str(norm).c_str(), {"backward", "ortho", "forward"});
}

// Adds the function with its last parameter as text.
template <class... Parameters>
struct Transform {
  static void def(nb::module_& module, const char* name,
                  Array (*function)(Parameters..., fft::Norm)) {
    module.def(
        name,
        [function](Parameters... arguments, const Anything& norm) {
          return function(arguments..., to_norm(norm));
        },
        (static_cast<void>(sizeof(Parameters)), nb::arg().none())..., nb::arg().none());
  }
};

void bind_fft(nb::module_ module) {
  using Line = Transform<const Array&, fft::Length, int>;
  using Grid = Transform<const Array&, const fft::Lengths&, const Axes&>;
  Line::def(module, "fft", fft::fft);
  Grid::def(module, "fftn", fft::fftn);
  Line::def(module, "ifft", fft::ifft);
  Grid::def(module, "ifftn", fft::ifftn);
  Line::def(module, "rfft", fft::rfft);
  Grid::def(module, "rfftn", fft::rfftn);
  Line::def(module, "irfft", fft::irfft);
  Grid::def(module, "irfftn", fft::irfftn);
  Line::def(module, "hfft", fft::hfft);
  Grid::def(module, "hfftn", fft::hfftn);
  Line::def(module, "ihfft", fft::ihfft);
  Grid::def(module, "ihfftn", fft::ihfftn);
  for (const auto& [name, function] : {std::pair("dctn", &fft::dctn), {"idctn", fft::idctn}})
    Transform<const Array&, int, const fft::Lengths&, const Axes&>::def(module, name, function);
  module.def("fftfreq", creating(fft::fftfreq), "n"_a, "d"_a = 1.0, "device"_a = nb::none(),
             "The frequencies of fft's terms, for n samples that are d apart.");
  module.def("rfftfreq", creating(fft::rfftfreq), "n"_a, "d"_a = 1.0, "device"_a = nb::none(),
             "The frequencies of rfft's terms, for n samples that are d apart.");
  module.def("fftshift", fft::fftshift, "x"_a, "axes"_a = nb::none(),
             "The terms in the order of their frequencies, with 0 in the middle.");
  module.def("ifftshift", fft::ifftshift, "x"_a, "axes"_a = nb::none(), "The inverse of fftshift.");
  module.def("next_fast_len", fft::next_fast_len);
}

Overlap to_overlap(const char* operation, const char* mode) {
  return choose<Overlap>(operation, mode, {"full", "same", "valid"});
}

void def_sliding(nb::module_& module, const char* name,
                 Array (*function)(const Array&, const Array&, Overlap, signal::Method),
                 const char* doc) {
  const auto slide = [=](const Array& x, const Array& y, const char* mode, const char* method) {
    return function(x, y, to_overlap(name, mode),
                    choose<signal::Method>(name, method, {"auto", "direct", "fft"}));
  };
  module.def(name, slide, "in1"_a, "in2"_a, "mode"_a = "full", "method"_a = "auto", doc);
}

void bind_signal(nb::module_ module) {
  def_sliding(module, "convolve", signal::convolve,
              "The convolution of two arrays of one rank, in mode 'full', 'same' or 'valid'. The "
              "method 'auto' takes 'fft' for floats where that is quicker than 'direct'.");
  def_sliding(module, "correlate", signal::correlate,
              "The convolution with the reversed conjugate of in2.");
  module.def(
      "fftconvolve",
      [](const Array& x, const Array& y, const char* mode, const Axes& axes) {
        return signal::fftconvolve(x, y, to_overlap("fftconvolve", mode), axes);
      },
      "in1"_a, "in2"_a, "mode"_a = "full", "axes"_a = nb::none(),
      "The convolution along some axes, by Fourier transforms. The other axes broadcast.");
  module.def(
      "convolve2d",
      [](const Array& x, const Array& y, const char* mode, const char* boundary,
         const Array& fillvalue) {
        constexpr std::array kBoundaries = {PadMode::Constant, PadMode::Wrap, PadMode::Symmetric};
        return signal::convolve2d(
            x, y, to_overlap("convolve2d", mode),
            kBoundaries[choice_index("convolve2d", boundary, {"fill", "wrap", "symm"})], fillvalue);
      },
      "in1"_a, "in2"_a, "mode"_a = "full", "boundary"_a = "fill", "fillvalue"_a = 0,
      "The convolution of two matrices. Beyond its edges, in1 goes on as 'fill', 'wrap' or 'symm' "
      "says.");
  module.def(
      "lfilter",
      [](const Array& b, const Array& a, const Array& x, int axis,
         const std::optional<Array>& zi) -> Anything {
        const auto [y, zf] = signal::lfilter(b, a, x, axis, zi);
        return zi ? nb::cast(Arrays{y, zf}) : wrap(y);
      },
      "b"_a, "a"_a, "x"_a, "axis"_a = -1, "zi"_a = nb::none(),
      "The y with sum(a[k] * y[i - k]) = sum(b[k] * x[i - k]) along an axis. Given the delays zi "
      "at the start, it also returns those at the end.");
}

ndimage::Mode to_mode(nb::handle given) {
  const std::string text = nb::str(given).c_str();
  return choose<ndimage::Mode>(
      "ndimage: mode", text == "grid-mirror" ? "reflect" : text,
      {"reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-wrap"});
}

ndimage::Border to_border(const nb::list& modes, const Array& cval) {
  ndimage::Border border{{}, cval};
  for (const nb::handle mode : modes) border.modes.push_back(to_mode(mode));
  return border;
}

void bind_ndimage(nb::module_ module) {
  for (const auto& [name, function] : {std::pair("correlate", &ndimage::correlate),
                                       {"convolve", ndimage::convolve},
                                       {"maximum_filter", ndimage::maximum_filter},
                                       {"minimum_filter", ndimage::minimum_filter}}) {
    module.def(name, [filter = function](const Array& x, const Array& window, const nb::list& modes,
                                         const Array& cval, const Dims& origins) {
      return filter(x, window, to_border(modes, cval), origins);
    });
  }
  module.def("uniform_filter", [](const Array& x, const Dims& sizes, const nb::list& modes,
                                  const Array& cval, const Dims& origins) {
    return ndimage::uniform_filter(x, sizes, to_border(modes, cval), origins);
  });
  module.def(
      "gaussian_filter",
      [](const Array& x, const Array& sigma, const Dims& orders, const nb::list& modes,
         const Array& cval, double truncate, const std::optional<Dims>& radii) {
        return ndimage::gaussian_filter(x, sigma, orders, to_border(modes, cval), truncate, radii);
      },
      "x"_a, "sigma"_a, "orders"_a, "modes"_a, "cval"_a, "truncate"_a, "radii"_a.none());
  module.def("map_coordinates", [](const Array& x, const Array& coordinates, int order,
                                   const nb::str& mode, const Array& cval, bool prefilter) {
    return ndimage::map_coordinates(x, coordinates, order, to_mode(mode), cval, prefilter);
  });
}

Array conv(const Array& x, const Array& w, const Dims& stride, const Anything& padding,
           const Dims& dilation, std::int64_t groups) {
  nn::ConvOptions options{.stride = stride, .dilation = dilation, .groups = groups};
  if (!nb::isinstance<nb::str>(padding)) {
    options.padding = to_dims(padding);
  } else if (choice_index("conv: padding", nb::str(padding).c_str(), {"same", "valid"}) == 0) {
    options.padding.reset();
  }
  return nn::conv(x, w, options);
}

void bind_nn(nb::module_ module) {
  module.def(
      "conv", conv, "x"_a, "w"_a, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
      "The correlation of x, of shape (batch, inputs, ...), with w, of shape (outputs, inputs / "
      "groups, ...), along 1 to 3 axes. The padding may also be 'same' or 'valid'.");
  module.def(
      "max_pool", nn::max_pool, "x"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0,
      "The greatest element of each window, along the axes after the batch and the channels.");
  module.def("avg_pool", nn::avg_pool, "x"_a, "kernel_size"_a, "stride"_a = nb::none(),
             "padding"_a = 0, "The mean of each window. Padding counts as zeros.");
  module.def("relu", nn::relu, "x"_a, "maximum(x, 0), with a derivative of 0 at 0.");
  module.def("gelu", nn::gelu, "x"_a, "approximate"_a = true,
             "x * ndtr(x) or, as in JAX by default, its approximation by tanh.");
  module.def("selu", nn::selu, "x"_a, "The scaled exponential linear unit.");
  module.def("silu", nn::silu, "x"_a, "x * expit(x).");
  module.def("softmax", nn::softmax, "x"_a, "axis"_a.none() = -1,
             "exp(x), scaled to sum to 1 along the last axis, or others.");
  module.def("log_softmax", nn::log_softmax, "x"_a, "axis"_a.none() = -1,
             "log(softmax(x)), without underflow.");
  module.def(
      "one_hot",
      [](const Array& x, std::int64_t classes, std::optional<DType> dtype, int axis) {
        return nn::one_hot(x, classes, dtype.value_or(DType::Float64), axis);
      },
      "x"_a, "num_classes"_a, nb::kw_only(), "dtype"_a = nb::none(), "axis"_a = -1,
      "A new axis with a 1 at each label. A label that is out of range gives only zeros.");
}

}  // namespace

void bind_filters(nb::module_& module) {
  bind_fft(module.def_submodule("_fft"));
  bind_signal(module.def_submodule("_signal"));
  bind_ndimage(module.def_submodule("_ndimage"));
  bind_nn(module.def_submodule("_nn"));
}

}  // namespace frit::python
