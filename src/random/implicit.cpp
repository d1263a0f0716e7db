#include "random/implicit.h"

#include <algorithm>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "ops/core/without_derivative.h"

namespace frit::random {
namespace {

using flat::Arrays;
using flat::ArraySpan;

bool is_traced(const Array& x) { return x.node()->trace != 0; }

// The derivative of each element of `function(at)` in its own element of `at`.
Array elementwise_slope(const std::function<Array(const Array&)>& function, const Array& at) {
  const auto on_span = [&](ArraySpan x) { return flat::Outputs{{function(x[0])}}; };
  const Array direction = ones_like(at);
  return flat::jvp({"sample", on_span, {at}, [](std::size_t) { return "a parameter"; }},
                   {&direction, 1})
      .tangents[0];
}

// `arguments` are the draws and then the parameters, of which those that `may_move` get a term.
Array follow(ArraySpan arguments, const std::vector<bool>& may_move, const Level& level) {
  const auto rule = [&](ArraySpan primals, ArraySpan tangents) {
    const Array x = follow(primals, may_move, level);
    const ArraySpan parameters = primals.subspan(1);
    const Array by_draw =
        elementwise_slope([&](const Array& y) { return level(y, parameters); }, x);
    Array tangent = zeros_like(x);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!may_move[i]) continue;
      const auto of_parameter = [&](const Array& parameter) {
        Arrays moved(parameters.begin(), parameters.end());
        moved[i] = parameter;
        return level(x, moved);
      };
      // A draw that has rounded to an end of the support stays there.
      const Array speed = where((by_draw == 0) | isinf(by_draw), 0,
                                -elementwise_slope(of_parameter, parameters[i]) / by_draw);
      tangent += tangents[i + 1] * speed;
    }
    return Arrays{x, tangent};
  };
  return flat::custom_jvp({[](ArraySpan given) { return Arrays{given[0]}; }, rule,
                           [](std::size_t) { return "the draws"; }},
                          arguments)[0];
}

}  // namespace

Array with_implicit_derivative(const Array& x, const Arrays& parameters, const Level& level) {
  if (std::ranges::none_of(parameters, is_traced)) return x;
  Arrays arguments = {ops::without_derivative(x)};
  std::vector<bool> may_move;
  for (const Array& parameter : parameters) {
    arguments.push_back(parameter);
    may_move.push_back(is_traced(parameter));
  }
  return follow(arguments, may_move, level);
}

}  // namespace frit::random
