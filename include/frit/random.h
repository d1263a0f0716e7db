#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "frit/array.h"

/// Random numbers as pure functions of a key, with JAX's names and its Threefry streams. See
/// docs/random.md.
///
/// Parameters broadcast against each other and to `shape`, which by default is their own. A bad
/// parameter raises a value error at the call, or when the result is read if it is not yet
/// computed.
namespace frit::random {

/// How elements map to Threefry's counters: as in JAX from 0.5 on, or as in earlier versions.
enum class Layout : std::uint8_t { Partitionable, Legacy };

/// One key, or an array of them. Use each key once, and `split` it to get more.
struct Key {
  Array data;  ///< uint32, with a last axis of length 2.
  Layout layout = Layout::Partitionable;

  /// The shape of an array of keys, and () for one.
  Shape shape() const;
  Key operator[](const Index& index) const;
  /// Makes a key a tree, so that it passes through `jit` and loops.
  auto fields() { return std::tie(data, layout); }
};

/// `seed` is an integer of up to 64 bits.
Key key(const Array& seed, Layout layout = Layout::Partitionable);
Key split(const Key& key, std::int64_t num = 2);
Key split(const Key& key, const Shape& shape);
/// A new key for each 32-bit integer `data`, such as a step number.
Key fold_in(const Key& key, const Array& data);
Array key_data(const Key& key);
Key wrap_key_data(const Array& data, Layout layout = Layout::Partitionable);

/// Uniform bits, of an unsigned integer type.
Array bits(const Key& key, const Shape& shape = {}, DType dtype = DType::UInt64);

// Continuous distributions, in float32 or float64.

/// On [minval, maxval).
Array uniform(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64,
              const Array& minval = 0.0, const Array& maxval = 1.0);
Array normal(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
/// A standard normal, given that it is strictly between the bounds. They may be infinite, or far
/// out in a tail.
Array truncated_normal(const Key& key, const Array& lower, const Array& upper,
                       const std::optional<Shape>& shape = {}, DType dtype = DType::Float64);
Array exponential(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
Array gumbel(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
Array laplace(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
Array logistic(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
Array cauchy(const Key& key, const Shape& shape = {}, DType dtype = DType::Float64);
/// exp(sigma * normal)
Array lognormal(const Key& key, const Array& sigma = 1.0, const std::optional<Shape>& shape = {},
                DType dtype = DType::Float64);
/// With shape parameter `a` and scale 1.
Array gamma(const Key& key, const Array& a, const std::optional<Shape>& shape = {},
            DType dtype = DType::Float64);
Array chisquare(const Key& key, const Array& df, const std::optional<Shape>& shape = {},
                DType dtype = DType::Float64);
Array beta(const Key& key, const Array& a, const Array& b, const std::optional<Shape>& shape = {},
           DType dtype = DType::Float64);
/// Student's t.
Array t(const Key& key, const Array& df, const std::optional<Shape>& shape = {},
        DType dtype = DType::Float64);
/// The last axis of `alpha` is the categories. The result is `shape` followed by that axis.
Array dirichlet(const Key& key, const Array& alpha, const std::optional<Shape>& shape = {},
                DType dtype = DType::Float64);

// Discrete distributions. The counts are int64, and their cost does not grow with `n` or `lam`.

/// From `minval` up to `maxval`, which is left out unless `endpoint` is set.
Array randint(const Key& key, const Shape& shape, const Array& minval, const Array& maxval,
              DType dtype = DType::Int64, bool endpoint = false);
/// True with probability `p`.
Array bernoulli(const Key& key, const Array& p = 0.5, const std::optional<Shape>& shape = {});
Array binomial(const Key& key, const Array& n, const Array& p,
               const std::optional<Shape>& shape = {});
Array poisson(const Key& key, const Array& lam, const std::optional<Shape>& shape = {});
/// The number of trials up to and including the first success.
Array geometric(const Key& key, const Array& p, const std::optional<Shape>& shape = {});
/// Shares `n` trials among the last axis of `p`, in proportion to its weights. As in JAX, `shape`
/// is the whole result's, so it ends with that axis.
Array multinomial(const Key& key, const Array& n, const Array& p,
                  const std::optional<Shape>& shape = {});
/// Positions along `axis`, with probabilities in proportion to exp(logits).
Array categorical(const Key& key, const Array& logits, int axis = -1,
                  const std::optional<Shape>& shape = {});

/// `x` in a random order along `axis`: one order for all lines, or with `independent` one for each.
/// An integer stands for `arange(x)`.
Array permutation(const Key& key, const Array& x, int axis = 0, bool independent = false);
/// Picks from `a` along `axis`, uniformly or in proportion to the weights `p`. An integer stands
/// for `arange(a)`.
Array choice(const Key& key, const Array& a, const Shape& shape = {}, bool replace = true,
             const std::optional<Array>& p = {}, int axis = 0);

/// The key that a Generator gives at a position, which may be traced.
Key key_at(const Key& key, const Array& position);

/// A source of fresh keys, for code that would rather not pass them around. Copies repeat its keys.
class Generator {
 public:
  /// `position` is the number of keys to skip.
  explicit Generator(Key key, std::int64_t position = 0);

  /// Raises a tracer error in a traced function that was begun after this generator was made,
  /// because every call of that function would repeat the same numbers.
  Key next_key();

  const Key& key() const { return key_; }
  std::int64_t position() const { return position_; }

 private:
  Key key_;
  std::int64_t position_;
  std::uint64_t serial_;
};

Generator default_rng(const Array& seed);

}  // namespace frit::random
