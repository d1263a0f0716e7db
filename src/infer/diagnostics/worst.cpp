#include "infer/diagnostics/worst.h"

#include <array>
#include <cstdio>

#include "base/fail.h"

namespace frit::infer {

std::string cell_text(std::string_view column, double value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> text{};
  if (column.starts_with("ess")) {
    std::snprintf(text.data(), text.size(), "%.0f", value);
  } else if (column == "r_hat" && value < 100) {
    std::snprintf(text.data(), text.size(), "%.3f", value);
  } else {
    std::snprintf(text.data(), text.size(), "%.*g", column == "mcse_mean" ? 2 : 4, value);
  }
  return text.data();
}

std::string element_name(const std::string& site, const Shape& shape, std::int64_t element) {
  Dims index = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    index[axis] = element % shape[axis];
  }
  return shape.empty() ? site : concat(site, '[', join(index, ","), ']');
}

void Worst::offer(std::string_view column, double figure, const std::string& site,
                  const Shape& shape, std::int64_t element) {
  if (std::isnan(figure) || sign * figure <= sign * value) return;
  value = figure;
  text = concat(cell_text(column, figure), " (", element_name(site, shape, element), ')');
}

}  // namespace frit::infer
