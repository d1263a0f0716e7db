#include "infer/distributions/large_sizes.h"

#include <optional>
#include <utility>
#include <vector>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/flat.h"
#include "frit/reductions.h"
#include "graph/trace.h"
#include "infer/distributions/log_space.h"
#include "ops/special/saddle_point.h"

namespace frit::distributions {
namespace {

// For fewer elements, a test of whether any is large costs as much as it saves.
constexpr std::int64_t kWorthSkipping = 4096;

thread_local bool is_for_sampler = false;

// Whether a sampler needs the saddle-point form, or nothing if the data show that it never does.
std::optional<Array> is_any_huge(std::initializer_list<Array> sizes) {
  Array is_huge = true;
  for (const Array& size : sizes) {
    // Up to here, a plain density is off by about 1e-4 in float32, and 1e-9 in float64.
    const Array own = any(size > (size.dtype() == DType::Float32 ? 200 : 1e6));
    if (own.node()->trace == 0 && !own.item<bool>()) return std::nullopt;
    is_huge = is_huge & own;
  }
  return is_huge;
}

using flat::Arrays;
using flat::ArraySpan;

constexpr auto leaf_name = [](std::size_t /*leaf*/) { return "the log density"; };

// `function(operands)` if the flag is set, and otherwise zeros like `models`. This is a loop of one
// step or none. Its counter, 0, enters every float, or the compiler would move the work out of it.
Arrays or_zeros(const Array& flag, const flat::Function& function, ArraySpan operands,
                ArraySpan models) {
  Arrays nothing;
  for (const Array& model : models) nothing.push_back(zeros(model.shape(), model.dtype()));
  const auto step = [&](const Array& counter, ArraySpan /*carries*/) {
    Arrays inside;
    for (const Array& x : operands) inside.push_back(x + counter.astype(x.dtype()));
    return function(inside);
  };
  return flat::fori_loop(0, flag.astype(DType::Int64), step, {nothing, leaf_name});
}

// `compute()` if the flag is set, and otherwise zeros. The gradient computes it again: that of a
// plain `cond` would fill arrays with zeros for all the branch's intermediate results, at every
// step.
Array only_if(const Array& flag, FunctionRef<Array()> compute) {
  const graph::Closure closure = [&] {
    const graph::Trace trace;
    return trace.close(graph::Nodes{compute().node()}, graph::Literals::MakeConstant);
  }();
  const auto holds_floats = [](const graph::NodePtr& x) { return is_float(x->dtype()); };
  Arrays floats;
  for (const graph::NodePtr& capture : closure.captures) {
    if (holds_floats(capture)) floats.emplace_back(capture);
  }
  const auto replayed = [&](ArraySpan arguments) {
    auto captures = closure.captures;
    auto next = arguments.begin();
    for (graph::NodePtr& capture : captures) {
      if (holds_floats(capture)) capture = (next++)->node();
    }
    return Arrays{Array(graph::replay(*closure.program, captures)[0])};
  };
  const Type& type = closure.program->type(closure.program->outputs[0]);
  const Array model = zeros(type.shape, type.dtype);
  const auto value = [&](ArraySpan x) { return or_zeros(flag, replayed, x, {&model, 1}); };
  const auto forward = [&](ArraySpan x) { return flat::Outputs{value(x), {x.begin(), x.end()}}; };
  const auto backward = [&](ArraySpan saved, ArraySpan cotangents) {
    const auto pull_back = [&](ArraySpan x) {
      const auto function = [&](ArraySpan y) { return flat::Outputs{replayed(y)}; };
      return flat::vjp({"log_prob", function, {x.begin(), x.end()}, leaf_name})
          .pull_back(cotangents, leaf_name);
    };
    const Arrays found = or_zeros(flag, pull_back, saved, saved);
    return std::vector<std::optional<Array>>(found.begin(), found.end());
  };
  return flat::custom_vjp({value, forward, backward, leaf_name, leaf_name}, floats)[0];
}

}  // namespace

Terms unless_large(std::initializer_list<Array> sizes, Terms plain,
                   FunctionRef<Array()> at_saddle) {
  const std::optional<Array> is_large = special::all_large(sizes);
  if (!is_large) return plain;
  const auto where_large = [&](const Array& stable) {
    // At an end of the support, only the plain terms have the limit.
    return where(*is_large & !isnan(stable), stable, sum_of(plain, stable.dtype()));
  };
  const auto careful = [&] { return where_large(at_saddle()); };
  if (!is_for_sampler) {
    if (is_large->size() < kWorthSkipping) return {{careful()}};
    return {{where_large(only_if(any(*is_large), at_saddle))}};
  }
  const std::optional<Array> is_huge = is_any_huge(sizes);
  if (!is_huge) return plain;
  if (is_huge->node()->trace == 0) return {{careful()}};
  const Array rarely = only_if(*is_huge, careful);
  for (Term& term : plain)
    term.weight = where(*is_huge, 0, term.weight.value_or(scalar_like(rarely, 1)));
  plain.push_back({rarely});
  return plain;
}

bool SamplersPrecision::applies() { return is_for_sampler; }

SamplersPrecision::SamplersPrecision() : before_(std::exchange(is_for_sampler, true)) {}
SamplersPrecision::~SamplersPrecision() { is_for_sampler = before_; }

}  // namespace frit::distributions
