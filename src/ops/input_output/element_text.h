#pragma once

#include <string>
#include <vector>

#include "frit/array.h"

namespace frit::ops {

/// The elements in row-major order, as NumPy writes them inside brackets: all of one width.
std::vector<std::string> element_texts(const Array& array);

/// An array of rank 0, as NumPy writes a scalar: with every digit that tells it from its
/// neighbours.
std::string lone_element_text(const Array& scalar);

}  // namespace frit::ops
