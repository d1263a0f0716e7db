#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "frit/distributions.h"
#include "infer/distributions/bijections.h"
#include "infer/distributions/tails.h"

/// A family of distributions is one constant Family: its parameters and a few plain functions.
namespace frit::distributions {

/// One summand of a log density: `weighted(weight, values)`, which broadcasts to the batch. Kept
/// apart, the summands that the events share cost a model nothing for each event.
struct Term {
  Array values;
  std::optional<Array> weight;
};
using Terms = std::vector<Term>;

Array sum_of(const Terms& terms, DType dtype);

/// What every element of a parameter must be. NaN is allowed only under a mask.
enum class Rule : std::uint8_t {
  Anything,
  Finite,
  Positive,
  NonNegative,
  Probability,
  Count,
};

struct Parameter {
  std::string_view name;
  Rule rule = Rule::Anything;
  /// How many of its last axes are not part of the batch.
  int event_rank = 0;
};

/// A mass as `factor` times exp(`log`). Where a probability or a rate of 0 makes the mass vanish,
/// the factor has the derivatives that a logarithm loses.
struct Factored {
  Array log;
  Array factor;
};

struct Family {
  std::string_view name;
  std::array<Parameter, 3> parameters;
  Constraint (*support)(const Law&);

  // The rest get a law and a value that have one float dtype.
  /// May give anything outside the support.
  Terms (*log_density)(const Law&, const Point&);
  /// `batch` is a shape that the law's batch broadcasts to.
  Array (*draw)(const Law&, const random::Key&, const Shape& batch);
  /// Null if the family cannot be truncated. May give anything outside the support's interior.
  Tails (*tails)(const Law&, const Array&) = nullptr;
  /// Null if no parameter can make a mass vanish. May give anything where the factor is not 0.
  Factored (*vanishing_mass)(const Law&, const Point&) = nullptr;
  /// Whether single points of a continuous support have mass.
  bool has_atoms = false;
  /// Whether its parts have its own batch, so that its mask applies to their parameters.
  bool parts_share_batch = false;
};

/// A family with its parameters: what a Distribution holds.
struct Law {
  const Family* family;
  std::vector<Array> parameters;
  Shape batch;
  Shape event;
  /// The distributions that it is made from.
  std::vector<Distribution> parts;
  /// The support, for a family that is told it.
  Constraint given_support;
  /// How many axes `to_event` has moved from the batch to the event.
  int joined_rank = 0;
  /// Which events count. It broadcasts to the batch as that was before `to_event`.
  std::optional<Array> mask;
  /// The dtype that it computes in. Set by `in_dtype`.
  DType dtype = DType::Float64;
  /// The first parameter as int64, if it is a count that this holds exactly. Set by `in_dtype`.
  std::optional<Array> whole_count;
  std::vector<Transform> transforms;
  std::shared_ptr<const Definition> definition;
  /// A bit for each parameter that is yet to be checked for NaN, since a mask may come to hide it.
  unsigned unchecked_for_nan = 0;
  /// Which members have NaN in a parameter under the mask. Set by `in_dtype`, which replaces those.
  std::optional<Array> is_missing;

  const Array& operator[](std::size_t parameter) const { return parameters[parameter]; }
};

inline Constraint given_support(const Law& law) { return law.given_support; }

/// A set that holds the draws of every member along the last axis of the batch.
Constraint support_of_any(const Distribution& components);

/// A law with checked parameters, and their common batch shape.
Law make_law(const Family& family, std::vector<Array> parameters, Shape event = {});

/// `x`, provided that all of `holds` is true. Otherwise a value error says that `subject` of
/// `family` must meet `requirement`: at the call, unless `holds` is being traced.
Array require(std::string_view family, std::string_view subject, std::string_view requirement,
              const Array& x, const Array& holds);

/// The law with its parameters, and its parts', converted to a float dtype.
Law in_dtype(const Law& law, DType dtype);

/// The law as its family sees it, before `to_event`.
Law unjoined(Law law);

/// Whether a value still has to be tested against the support.
enum class Membership : std::uint8_t { Unknown, Certain };

/// The sum of `log_prob` over all events, in the point's dtype, to the digits that a sampler needs.
Array total_log_prob(const Distribution& distribution, const Point& point, Membership membership);

/// The shape of a value that holds both the distribution's batch and that of `value`.
Shape joint_shape(const Distribution& distribution, const Array& value);

/// Whether a parameter that is being traced may make a mass vanish.
bool may_vanish(const Distribution& distribution);

/// `log_prob`, with a factor of 1 except where a mass vanishes.
Factored factored_log_prob(const Distribution& distribution, const Array& value);

/// The family's log density, which may be anything outside the support.
Array log_density_at(const Law& law, const Array& x);

/// Raises unless the law has a distribution function.
void require_tails(const Law& law);

/// The family's tails, also at and beyond the ends of its support.
Tails tails_of(const Law& law, const Array& x);

/// Draws for a batch that the law's own broadcasts to.
Array draw(const Law& law, const random::Key& key, const Shape& batch);

}  // namespace frit::distributions
