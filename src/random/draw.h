#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "frit/random.h"

/// How a sampler is run. It checks its arguments, and then hands a recipe and a Draw to `sample`.
namespace frit::random {

/// Everything that a recipe may depend on.
struct Draw {
  Key key;
  Shape shape;
  DType dtype = DType::Float64;
  std::vector<Array> parameters;
  /// Whether a float parameter is traced, so that derivatives may be taken. Set by `sample`.
  bool may_move = false;
};

/// Composes a result from frit's operations. It is traced once for each layout, shape and set of
/// types, so it cannot look at values, and the plain numbers in it become constants.
using Recipe = Array (*)(const Draw&);

/// Records the recipe, to fuse with whatever uses the result. Outside a trace, a small draw runs at
/// the call instead, and raises its errors there.
Array sample(Recipe recipe, Draw draw);

/// Raises unless `key` is one well-formed key.
void require_one_key(std::string_view operation, const Key& key);

/// A checked Draw. The parameters must broadcast to `shape`, which by default is their common one.
Draw make_draw(std::string_view operation, const Key& key, const std::optional<Shape>& shape,
               DType dtype, std::vector<Array> parameters = {});

/// The shape of such a Draw.
Shape result_shape(std::string_view operation, const std::optional<Shape>& requested,
                   const Shape& of_parameters);

}  // namespace frit::random
