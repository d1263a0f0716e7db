#include "backends/gpu/sequences/sort_keys.h"

#include <limits>

namespace frit::gpu {

std::string key_function(ModuleWriter& module, DType dtype, bool is_descending) {
  const std::string name = concat(is_descending ? "descending_" : "ascending_", "key_",
                                  is_float(dtype)    ? "f"
                                  : is_signed(dtype) ? "i"
                                                     : "u",
                                  8 * item_size(dtype));
  module.require(name, [&] {
    Code code;
    const DType raw = raw_dtype(dtype);
    const auto number = [&](Bits bits) { return Arithmetic(module, code).constant(raw, bits); };
    const Bits sign = sign_bit(dtype);
    const std::string_view reversal = is_descending ? "~" : "";
    if (is_float(dtype)) {
      const Value size = code.define(raw, "bits & ", number(sign - 1));
      const Value key = code.define(raw, "bits == ", size, " ? ", number(sign), " + ", size, " : ",
                                    number(sign), " - ", size);
      code.line("return ", size, " > ",
                number(encode(dtype, std::numeric_limits<double>::infinity())), " ? ",
                number(highest(raw)), " : ", reversal, key, ';');
    } else {
      code.line("return ", reversal, "(bits ^ ", number(is_signed(dtype) ? sign : 0), ");");
    }
    return concat(module.spelling().inlined_function, value_type(raw), ' ', name, '(',
                  value_type(raw), " bits) {\n", code.text(), "}\n");
  });
  return name;
}

std::string raw_element(KernelWriter& kernel, const Lines& lines, std::string_view at,
                        bool is_written) {
  const Place place = kernel.place(lines.buffer, is_written);
  const DType raw = raw_dtype(lines.dtype);
  if (place.space == Space::Register) return kernel.arithmetic().bitcast(place.name, raw).text;
  return kernel.element(place, raw, lines.position("line", at));
}

}  // namespace frit::gpu
