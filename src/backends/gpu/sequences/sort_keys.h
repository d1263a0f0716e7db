#pragma once

#include "backends/gpu/sequences/lines.h"

/// A sort moves its elements as unsigned integers with the same bits, and compares their keys.
namespace frit::gpu {

inline DType raw_dtype(DType dtype) { return integer_dtype(item_size(dtype), /*with_sign=*/false); }

inline Bits sign_bit(DType dtype) { return Bits{1} << ((8 * item_size(dtype)) - 1); }

/// The name of a function from an element's bits to a key of the same type. Keys ascend in the
/// sort's order: both zeros have one key, and every NaN has the greatest.
std::string key_function(ModuleWriter& module, DType dtype, bool is_descending);

/// The bits of an element, as an expression. It can be assigned to if `is_written`.
std::string raw_element(KernelWriter& kernel, const Lines& lines, std::string_view at,
                        bool is_written = false);

}  // namespace frit::gpu
