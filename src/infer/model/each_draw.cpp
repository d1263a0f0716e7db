#include "infer/model/each_draw.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/manipulation.h"

namespace frit::infer {

void require_draws(std::string_view caller, const Named& draws) {
  if (draws.names.empty()) fail(ErrorKind::Value, caller, ": there are no draws");
  const Shape& first = draws.arrays[0].shape();
  for (std::size_t i = 0; i < draws.names.size(); ++i) {
    const Shape& shape = draws.arrays[i].shape();
    if (shape.size() < 2 || shape[0] != first[0] || shape[1] != first[1]) {
      fail(ErrorKind::Value, caller, ": all draws must start with the same axes (chains, draws)",
           ", and those of '", draws.names[i], "' have the shape ", shape);
    }
  }
}

Named each_draw(const flat::Arrays& arrays, FunctionRef<Named(flat::ArraySpan)> function) {
  const Shape leading = {arrays[0].shape()[0], arrays[0].shape()[1]};
  flat::Sequence rows{.name = [](std::size_t) { return "the draws"; }};
  for (const Array& array : arrays) {
    rows.arrays.push_back(
        reshape(array, concatenated({element_count(leading)}, drop_leading(array.shape(), 2))));
  }
  Named results;
  const auto step = [&](flat::ArraySpan /*carries*/, flat::ArraySpan row) {
    results = function(row);
    return flat::ScanResult{.outputs = results.arrays};
  };
  results.arrays = flat::scan(step, {.name = rows.name}, rows).outputs;
  for (Array& array : results.arrays) {
    array = reshape(array, concatenated(leading, drop_leading(array.shape(), 1)));
  }
  return results;
}

}  // namespace frit::infer
