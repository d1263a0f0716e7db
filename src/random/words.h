#pragma once

#include <cstdint>

#include "frit/random.h"

/// From keys to bits, and from bits to standard variates. Recipes are built from these.
namespace frit::random {

/// Two uint32 arrays: a key, a counter or Threefry's output.
struct Words {
  Array first;
  Array second;
};

Words words_of(const Key& key);
Words threefry(const Words& key, const Words& counter);
/// The high and low halves of 64-bit integers.
Words halves(const Array& x);
/// The words side by side on a new last axis, as keys hold them.
Array stacked(const Words& words);

/// Threefry of each element's position in `shape`.
Words element_words(const Words& key, const Shape& shape);

/// The layout's bits, of an unsigned type.
Array random_bits(const Key& key, const Shape& shape, DType dtype);
/// The data of the layout's split keys.
Array split_data(const Key& key, const Shape& shape);

/// Floats with random mantissas in [1, 2), of the width of `bits`.
Array one_to_two(const Array& bits);
Array one_to_two(const Key& key, const Shape& shape, DType dtype);
Array one_to_two(const Words& words, DType dtype);

/// The floats of `one_to_two`, with more bits for the events that are rarer than their spacing.
struct FineSource {
  Array source;
  /// Independent of `source`, and uniform on (0, 1].
  Array extra;
};
/// float32 only: a float64 has bits enough.
FineSource fine_source(const Key& key, const Shape& shape);

// Each of these takes floats from `one_to_two`.
/// Uniform on [0, 1).
Array half_open_uniform(const Array& source);
/// Uniform on (0, 1), and symmetric about 1/2.
Array open_uniform(const Array& source);
Array standard_normal(const Array& source);
Array standard_gumbel(const Array& source);

}  // namespace frit::random
