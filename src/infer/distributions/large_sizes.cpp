#include "infer/distributions/large_sizes.h"

#include <optional>
#include <utility>
#include <vector>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/flat.h"
#include "frit/reductions.h"
#include "graph/trace.h"
#include "ops/special/saddle_point.h"

namespace frit::distributions {
namespace {

class PlainTerms;
thread_local PlainTerms* innermost = nullptr;

// While it lives, densities are plain, and it notes when they must not be.
class PlainTerms {
 public:
  PlainTerms() : enclosing_(std::exchange(innermost, this)) {}
  ~PlainTerms() { innermost = enclosing_; }
  PlainTerms(const PlainTerms&) = delete;
  PlainTerms& operator=(const PlainTerms&) = delete;

  void note(std::initializer_list<Array> sizes) {
    Array is_huge = true;
    for (const Array& size : sizes) {
      // Up to here, each density is off by less than 1e-4 in float32, and 1e-8 in float64.
      const Array own = any(size > (size.dtype() == DType::Float32 ? 200 : 1e6));
      if (own.node()->trace == 0 && !own.item<bool>()) return;
      is_huge = is_huge & own;
    }
    is_unsafe = is_unsafe ? *is_unsafe | is_huge : is_huge;
  }

  /// Has no value if that is never so.
  std::optional<Array> is_unsafe;

 private:
  PlainTerms* enclosing_;
};

using flat::Arrays;
using flat::ArraySpan;

std::string leaf_name(std::size_t /*leaf*/) { return "the log density"; }

// `function(operands)` if the flag is set, and otherwise zeros like `models`.
Arrays or_zeros(const Array& flag, const flat::Function& function, ArraySpan operands,
                ArraySpan models) {
  const auto nothing = [&](ArraySpan /*operands*/) {
    Arrays results;
    for (const Array& model : models) results.push_back(zeros(model.shape(), model.dtype()));
    return results;
  };
  return flat::cond(flag, function, nothing, operands, leaf_name);
}

// `total()`, computed only if the flag is set. The gradient computes it again: that of a plain
// `cond` would fill arrays with zeros for all the branch's intermediate results, at every step.
Array only_if(const Array& flag, FunctionRef<Array()> total) {
  const graph::Closure closure = [&] {
    const graph::Trace trace;
    return trace.close(graph::Nodes{total().node()}, graph::Literals::MakeConstant);
  }();
  const auto may_move = [](const graph::NodePtr& x) {
    return x->trace != 0 && is_float(x->dtype());
  };
  Arrays moving;
  for (const graph::NodePtr& capture : closure.captures) {
    if (may_move(capture)) moving.emplace_back(capture);
  }
  const auto replayed = [&](ArraySpan arguments) {
    auto captures = closure.captures;
    auto next = arguments.begin();
    for (graph::NodePtr& capture : captures) {
      if (may_move(capture)) capture = (next++)->node();
    }
    return Arrays{Array(graph::replay(*closure.program, captures)[0])};
  };
  const Array model = zeros({}, closure.program->type(closure.program->outputs[0]).dtype);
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
  return flat::custom_vjp({value, forward, backward, leaf_name, leaf_name}, moving)[0];
}

}  // namespace

Terms unless_large(std::initializer_list<Array> sizes, Terms plain,
                   FunctionRef<Array()> at_saddle) {
  if (innermost != nullptr) {
    innermost->note(sizes);
    return plain;
  }
  const std::optional<Array> is_large = special::all_large(sizes);
  if (!is_large) return plain;
  const Array stable = at_saddle();
  // At an end of the support, only the plain terms have the limit.
  return {{where(*is_large & !isnan(stable), stable, sum_of(plain, stable.dtype()))}};
}

Array as_cheaply_as_is_safe(FunctionRef<Array()> total) {
  const auto as_plain = [&] {
    const PlainTerms scope;
    Array plain = total();
    return std::pair(std::move(plain), scope.is_unsafe);
  };
  const auto [plain, is_unsafe] = as_plain();
  if (!is_unsafe) return plain;
  if (is_unsafe->node()->trace == 0) return total();
  return where(*is_unsafe, only_if(*is_unsafe, total), plain);
}

}  // namespace frit::distributions
