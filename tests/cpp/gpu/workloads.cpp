#include "gpu/workloads.h"

#include "frit/frit.h"
#include "gpu/examples.h"
#include "passes/choose_library_products.h"

namespace frit::gpu {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr int kSteps = 1000;

Arrays logistic(const Arrays& x) {
  return {
      fori_loop(0, kSteps, [&](const Array&, const Array& y) { return x[0] * y * (1 - y); }, x[1])};
}

Arrays logistic_plain(const Arrays& x) {
  Array y = x[1];
  for (int step = 0; step < kSteps; ++step) y = x[0] * y * (1 - y);
  return {y};
}

Arrays bifurcation(const Arrays& x) {
  const auto [counts, x_edges, y_edges] = histogram2d(x[0], x[1], {1024}, {500});
  return {counts, x_edges, y_edges};
}

Arrays grad_loop(const Arrays& x) {
  const auto slope = grad([&](const Array& y) { return mean(square(y - x[0])); });
  return {fori_loop(
      0, kSteps, [&](const Array&, const Array& y) { return y + (0.01 * slope(y)); },
      zeros({}, kFloat))};
}

Arrays selu(const Arrays& x) { return {1.05 * where(x[0] > 0, x[0], (1.67 * exp(x[0])) - 1.67)}; }

Arrays normalised_product(const Arrays& x) {
  const Array product = matmul(x[0], x[1]);
  return {product / sum(product)};
}

Arrays gram(const Arrays& x) { return {mean(dot(x[0], transpose(x[0])))}; }

// The gradient of the stochastic volatility model's log density, in a trajectory's steps.
Arrays leapfrog(const Arrays& x) {
  const auto force = grad([&](const Array& s) {
    const Array walk = s[Slice{.start = 1}] - s[Slice{.stop = -1}];
    return (-70 * sum(square(walk))) - sum(s + (6.5 * log1p(square(x[0] * exp(-s)) / 12)));
  });
  const auto step = [&](const Array&, flat::ArraySpan state) {
    const Array momentum = state[1] + (0.01 * force(state[0]));
    return Arrays{state[0] + (0.01 * momentum), momentum};
  };
  return flat::fori_loop(0, kSteps, step, {{x[1], x[2]}});
}

}  // namespace

std::map<std::string, graph::ProgramPtr> workloads(bool are_small) {
  const auto size = [&](std::int64_t full, std::int64_t small) { return are_small ? small : full; };
  const Type grid{kFloat, {size(1 << 20, 1 << 12)}};
  const Type returns{kFloat, {2517}};
  const Type matrix{kFloat, Shape(2, size(1000, 200))};
  const Shape fill = {size(1024, 2), 128, 128};
  const Shape summed = {size(1L << 33, 1 << 15)};
  const auto draw = [](const std::function<Array(const random::Key&, const Array&)>& sample) {
    return traced({{.dtype = DType::Int64}, {kFloat, {10}}},
                  [&](const Arrays& x) { return Arrays{sample(random::key(x[0]), x[1])}; });
  };
  return {
      {"logistic", traced({grid, grid}, logistic)},
      {"logistic-plain", traced({grid, grid}, logistic_plain)},
      {"bifurcation", traced({grid, grid}, bifurcation)},
      {"grad-loop", traced({returns}, grad_loop)},
      {"selu", traced({{kFloat, {size(1 << 28, 1 << 15)}}}, selu)},
      {"uniform", draw([&](auto& key, auto&) { return random::uniform(key, fill, kFloat); })},
      {"normal", draw([&](auto& key, auto&) { return random::normal(key, fill, kFloat); })},
      {"truncated-normal",
       draw([&](auto& key, auto&) { return random::truncated_normal(key, -2, 2, fill, kFloat); })},
      {"random-sum",
       draw([&](auto& key, auto&) { return sum(square(random::normal(key, summed, kFloat))); })},
      {"multinomial",
       draw([](auto& key, auto& weights) { return random::multinomial(key, 1'000'000, weights); })},
      {"matmul", compiler::choose_library_products(traced({matrix, matrix}, normalised_product))},
      {"gram",
       compiler::choose_library_products(traced({floats(Shape(2, size(3000, 200)))}, gram))},
      {"volatility", traced({returns, returns, returns}, leapfrog)},
  };
}

std::map<std::string, graph::ProgramPtr> streaming_operations(std::int64_t elements) {
  const auto on = [](Shape shape, const std::function<Array(const Array&)>& function) {
    return traced({floats(std::move(shape))},
                  [&](const Arrays& x) { return Arrays{function(x[0])}; });
  };
  const auto rows = [&](std::int64_t length) { return Shape{elements / length, length}; };
  const auto layer_norm = [](const Array& x) {
    return (x - mean(x, 1, true)) / sqrt(var(x, 1, true) + 1e-5);
  };
  return {
      {"selu", traced({floats({elements})}, selu)},
      {"transpose", on(rows(256), [](auto& x) { return transpose(x) + 1; })},
      {"sum", on({elements}, [](auto& x) { return sum(x); })},
      {"column-sums", on(rows(256), [](auto& x) { return sum(x, 0); })},
      {"sums-of-3", on(rows(3), [](auto& x) { return sum(x, 1); })},
      {"sums-of-16", on(rows(16), [](auto& x) { return sum(x, 1); })},
      {"sums-of-32", on(rows(32), [](auto& x) { return sum(x, 1); })},
      {"argmax", on({elements}, [](auto& x) { return argmax(x); })},
      {"softmax", on(rows(1024), softmax)},
      {"layer-norm", on(rows(1024), layer_norm)},
      {"cumsum", on({elements}, [](auto& x) { return cumsum(x); })},
      {"column-cumsum", on(rows(256), [](auto& x) { return cumsum(x, 0); })},
      {"sort", on({elements}, [](auto& x) { return sort(x); })},
      {"sort-rows", on(rows(64), [](auto& x) { return sort(x); })},
  };
}

}  // namespace frit::gpu
