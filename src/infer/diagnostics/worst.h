#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "frit/shape.h"

/// How summaries and warnings write a figure, and the element that it belongs to.
namespace frit::infer {

std::string cell_text(std::string_view column, double value);
std::string element_name(const std::string& site, const Shape& shape, std::int64_t element);

/// The greatest of `sign` times the figures that it is offered. NaN is passed over.
struct Worst {
  explicit Worst(double sign) : sign(sign) {}

  void offer(std::string_view column, double figure, const std::string& site, const Shape& shape,
             std::int64_t element);

  double sign;
  double value = std::nan("");
  /// As in "1.02 (theta[3])".
  std::string text = "nan";
};

}  // namespace frit::infer
