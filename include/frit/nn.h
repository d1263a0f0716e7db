#pragma once

#include <cstdint>
#include <optional>

#include "frit/special.h"

/// The layers of neural networks, with PyTorch's layout: (batch, channels, 1 to 3 axes of space).
/// A list has one entry for all those axes, or one for each.
namespace frit::nn {

struct ConvOptions {
  Dims stride = {1};
  /// Zeros on each side. Without a value, as many as keep the size at a stride of 1.
  std::optional<Dims> padding = Dims{0};
  Dims dilation = {1};
  std::int64_t groups = 1;
};

/// A correlation with weights of shape (outputs, inputs / groups, window...). `x` may lack the
/// batch axis.
Array conv(const Array& x, const Array& weights, const ConvOptions& options = {});

// The stride is by default the window. If that has several entries, they are for the last axes.
// Padding counts as zeros in the average, and never wins the maximum, whose derivative goes to the
// first of equals.
Array max_pool(const Array& x, const Dims& window, const std::optional<Dims>& stride = {},
               const Dims& padding = {0});
Array avg_pool(const Array& x, const Dims& window, const std::optional<Dims>& stride = {},
               const Dims& padding = {0});

/// Its derivative is 0 at 0.
Array relu(const Array& x);
/// x * ndtr(x), or its usual approximation by tanh.
Array gelu(const Array& x, bool approximate = true);
Array selu(const Array& x);
/// x * expit(x)
Array silu(const Array& x);
using special::softplus;

inline Array softmax(const Array& x, const Axes& axes = -1) { return special::softmax(x, axes); }
inline Array log_softmax(const Array& x, const Axes& axes = -1) {
  return special::log_softmax(x, axes);
}

/// A new axis with a 1 at each label. A label that is out of range gives only zeros.
Array one_hot(const Array& labels, std::int64_t classes, DType dtype = DType::Float64,
              int axis = -1);

}  // namespace frit::nn
