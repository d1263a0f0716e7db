#include "infer/model/traced_model.h"

#include <numeric>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/kept_checks.h"
#include "infer/distributions/family.h"
#include "infer/model/cancel_exponentials.h"
#include "infer/model/each_draw.h"
#include "infer/model/sites.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "transforms/arrays.h"

namespace frit::infer {
namespace {

using distributions::Constraint;
using distributions::Distribution;
using distributions::Membership;
using flat::Arrays;
using flat::ArraySpan;

bool is_traced(const Array& x) { return x.node()->trace != 0; }

// The part of a support that holds whatever the latent sites are.
Constraint fixed_part(Constraint support) {
  if (support.lower && is_traced(*support.lower)) support.lower.reset();
  if (support.upper && is_traced(*support.upper)) {
    support.upper.reset();
    if (support.kind == Constraint::Kind::Counts) return {Constraint::Kind::Integer, 0};
  }
  return support;
}

// Raises if an observation that counts is outside the support.
void require_in_support(const Distribution& likelihood, const Array& value) {
  const distributions::Law& law = likelihood.law();
  if (is_traced(value) || (law.mask && is_traced(*law.mask))) return;
  Constraint support = fixed_part(law.family->support(unjoined(law)));
  const int own_rank = static_cast<int>(law.event.size()) - law.joined_rank;
  support.event_rank = own_rank;
  const Array outside = law.mask ? *law.mask & !support.check(value) : !support.check(value);
  const auto count = count_nonzero(outside).item<std::int64_t>();
  if (count == 0) return;
  const auto first = argmax(outside).item<std::int64_t>();
  const std::string shown =
      own_rank == 0 ? to_string(ravel(broadcast_to(value, outside.shape()))[first]) + ", " : "";
  const bool has_gaps = any(isnan(value)).item<bool>() && !law.mask;
  fail(ErrorKind::Value, count, count == 1 ? " observation is" : " observations are",
       " outside the support of ", likelihood.name(), ", which is ", to_string(support),
       ". The first is ", shown, "at flat index ", first,
       has_gaps ? ". To leave missing observations out, use the distribution's mask" : "");
}

// Makes a parameter for each latent site, and notes what the model computes from them.
class Recorder final : public SiteHandler {
 public:
  Recorder(graph::Trace& trace, DType dtype) : trace_(trace), dtype_(dtype) {}

  Array latent(const std::string& name, const Distribution& prior) override {
    const Constraint support = prior.support();
    if (support.is_discrete()) {
      fail(ErrorKind::Value, prior.name(),
           " is discrete, and a gradient cannot move it. Observe it, or sum it out with a mixture "
           "or logsumexp");
    }
    const Shape shape = biject_to(support).inverse_shape(prior.shape());
    if (prior.law().family->has_atoms) {
      fail(ErrorKind::Value, prior.name(),
           " puts mass on single points, which a gradient cannot reach. Observe it");
    }
    blocks.push_back({name, shape, dimension, prior.shape(), fixed_part(support)});
    dimension += element_count(shape);

    const auto [point, log_stretch] = constrain(support, Array(trace_.parameter({dtype_, shape})));
    values.terms.add(name, total_log_prob(prior, point, Membership::Certain));
    values.log_stretches.add(name, sum(log_stretch));
    values.latents.add(name, point.value);
    if (support.lower) values.lowers.add(name, *support.lower);
    if (support.upper) values.uppers.add(name, *support.upper);
    return point.value;
  }

  Array observed(const std::string& name, const Distribution& likelihood,
                 const Array& value) override {
    require_in_support(likelihood, value);
    const bool is_checked = !is_traced(value) && !distributions::is_traced(likelihood.support());
    values.terms.add(name, total_log_prob(likelihood, distributions::point_at(value, dtype_),
                                          is_checked ? Membership::Certain : Membership::Unknown));
    return value;
  }

  void deterministic(const std::string& name, const Array& value) override {
    values.deterministics.add(name, value);
  }

  void factor(const std::string& name, const Array& log_weight) override {
    values.terms.add(name, sum(log_weight).astype(dtype_));
  }

  std::vector<TracedModel::Block> blocks;
  std::int64_t dimension = 0;
  SiteValues values;

 private:
  graph::Trace& trace_;
  DType dtype_;
};

}  // namespace

TracedModel::TracedModel(const Model& model, DType dtype) : dtype_(dtype) {
  if (!is_float(dtype) || is_half(dtype)) {
    fail(ErrorKind::Type, "a model's dtype must be float32 or float64, not ", dtype);
  }
  graph::Trace trace;
  Recorder recorder(trace, dtype);
  run_model(model, recorder);
  if (recorder.dimension == 0) {
    fail(ErrorKind::Value, "the model has nothing to infer. Call sample without observations");
  }
  dimension_ = recorder.dimension;
  blocks_ = std::move(recorder.blocks);
  structure_ = std::move(recorder.values);
  closure_ =
      trace.close(transforms::nodes_of(tree_leaves(structure_)), graph::Literals::MakeConstant);
  density_program_ = cancel_exponentials(closure_.program);
}

Arrays TracedModel::split(const Array& position) const {
  Arrays parts;
  for (const Block& block : blocks_) {
    const Array part = ops::slice_axis(position, 0, block.offset, element_count(block.shape));
    parts.push_back(reshape(part, block.shape));
  }
  return parts;
}

SiteValues TracedModel::run(const graph::Program& program, ArraySpan parts) const {
  // Each site carries its own errors, so those of a deterministic one reach no chain and no other.
  const graph::UnkeptChecks only_where_used;
  auto arguments = transforms::nodes_of(parts);
  arguments.insert(arguments.end(), closure_.captures.begin(), closure_.captures.end());
  Arrays results;
  for (graph::NodePtr& node : replay(program, arguments)) {
    results.emplace_back(std::move(node));
  }
  return with_leaves(structure_, results);
}

SiteValues TracedModel::at(const Array& position) const {
  return run(*closure_.program, split(position));
}

Array TracedModel::total(ArraySpan parts, Jacobian jacobian) const {
  const SiteValues values = run(*density_program_, parts);
  const Arrays& terms = values.terms.arrays;
  const Arrays& stretches = values.log_stretches.arrays;
  const Array own = std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
  return jacobian == Jacobian::Added ? std::accumulate(stretches.begin(), stretches.end(), own)
                                     : own;
}

Array TracedModel::log_density(const Array& position) const {
  return total(split(position), Jacobian::Added);
}

Array TracedModel::gradient_and_log_density(const Array& position, Jacobian jacobian) const {
  const auto of_parts = [&](ArraySpan parts) { return flat::Outputs{{total(parts, jacobian)}}; };
  auto [outputs, pieces] = flat::value_and_grad(
      {"the model", of_parts, split(position), [&](std::size_t i) { return blocks_[i].name; }});
  pieces.push_back(zeros({position.size() - dimension_}, dtype_));
  pieces.push_back(outputs.values[0]);
  return concatenate(pieces, std::nullopt);
}

Array TracedModel::unconstrain(const Block& block, const Array& value,
                               const Array& position) const {
  const SiteValues values = at(position);
  Constraint support = block.support;
  if (const Array* lower = values.lowers.find(block.name)) support.lower = *lower;
  if (const Array* upper = values.uppers.find(block.name)) support.upper = *upper;
  return distributions::unconstrain(support, broadcast_to(value.astype(dtype_), block.value_shape));
}

Named TracedModel::constrain(const Array& positions) const {
  Named sites;
  // Two passes, so that a value error in a deterministic site leaves the latent ones readable.
  for (const auto kind : {&SiteValues::latents, &SiteValues::deterministics}) {
    if ((structure_.*kind).names.empty()) continue;
    Named found = each_draw({positions}, [&](ArraySpan draw) { return at(draw[0]).*kind; });
    for (std::size_t i = 0; i < found.names.size(); ++i) sites.add(found.names[i], found.arrays[i]);
  }
  return sites;
}

}  // namespace frit::infer
