#include "gpu/examples.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/environment.h"
#include "frit/frit.h"
#include "gpu/on_device.h"
#include "graph/trace.h"
#include "random_programs/dice.h"

namespace frit::gpu {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr std::int64_t kBins = 40;

Type integers(Shape shape) { return {DType::Int64, std::move(shape)}; }

Array repeat(const Array& steps, const std::function<Array(const Array&)>& step, const Array& x) {
  return flat::fori_loop(0, steps, [&](auto&, auto state) { return Arrays{step(state[0])}; },
                         {{x}})[0];
}

Array repeat_while(const std::function<Array(const Array&)>& holds,
                   const std::function<Array(const Array&)>& step, const Array& x) {
  return flat::while_loop([&](auto state) { return holds(state[0]); },
                          [&](auto state) { return Arrays{step(state[0])}; }, {{x}})[0];
}

Array smoothed(const Array& x) { return 0.4 * (roll(x, {1}) + roll(x, {-1})); }

Arrays smooth_five_times(const Arrays& x) { return {repeat(5, smoothed, x[0])}; }

Arrays smooth_each_row(const Arrays& x) {
  const auto step = [](const Array& y) { return roll(y, {1}, 1) - mean(y, 1, true); };
  return {repeat(5, step, x[0])};
}

Arrays smooth_until_small(const Arrays& x) {
  return {
      repeat_while([](const Array& y) { return sum(y * y) > 0.01 * y.size(); }, smoothed, x[0])};
}

Arrays scatter_every_way(const Arrays& x) {
  const auto into = [&](const Array& values, Update how) {
    return update(values[Slice{.stop = kBins}], {x[0]}, values, how);
  };
  const Array numbers = (x[1] * 100).astype(DType::Int32);
  return {into(numbers, Update::Add),
          into(numbers.astype(DType::Int64), Update::Add),
          into(numbers.astype(DType::Int64), Update::Min),
          into(numbers.astype(DType::Int8), Update::Multiply),
          into(x[1], Update::Min),
          into(x[1] > 0.9, Update::Max)};
}

Arrays last_wins(const Arrays& x) { return {update(x[0], {x[1]}, x[2])}; }

Arrays multiply_at(const Arrays& x) {
  return {update(x[0], {x[1] % x[0].shape()[0]}, 1 + x[2], Update::Multiply)};
}

std::vector<KernelCase> map_cases() {
  return {
      {"WideMapWithTail",
       false,
       "f32x4",
       {floats({4003}), floats({})},
       [](const Arrays& x) { return Arrays{(x[1] * x[0]) + 1, x[0] > 0}; }},
      {"WideRows",
       false,
       "doublex2",
       {{DType::Float64, {12, 8}}, {DType::Float64, {8}}},
       [](const Arrays& x) { return Arrays{x[0] + x[1]}; }},
      {"TransposeInTiles",
       false,
       "thread % 32 * 8",
       {floats({2, 11, 35})},
       [](const Arrays& x) { return Arrays{transpose(x[0], {0, 2, 1}) + 1}; }},
      {"PiecesSideBySide",
       false,
       "block <",
       {floats({700}), floats({9}), floats({300})},
       [](const Arrays& x) { return Arrays{2 * concatenate(x)}; }},
      {"MoreArraysThanParameters", true, " + 16);", std::vector(14, floats({3})),
       [](const Arrays& x) { return Arrays{std::accumulate(x.begin(), x.end(), Array(0)) > 0}; }},
      {"HugeAngles",
       false,
       "rare_",
       {floats({50})},
       [](const Arrays& x) { return Arrays{sin(1e20 * x[0])}; }},
      {"RandomNumbers",
       false,
       "for (",
       {integers({})},
       [](const Arrays& x) {
         const random::Key key = random::key(x[0]);
         return Arrays{random::normal(key, {20}, kFloat), random::gamma(key, 2.5, {{20}}, kFloat)};
       }},
  };
}

std::vector<KernelCase> reduction_cases() {
  return {
      {"SumsOfAwkwardLengths",
       false,
       "folds",
       {floats({4097})},
       [](const Arrays& x) {
         Arrays sums;
         for (const int length : {17, 63, 65, 1000, 4097})
           sums.push_back(sum(x[0][Slice{.stop = length}]));
         return sums;
       }},
      {"SumInChunks",
       true,
       "__shfl_xor_sync",
       {floats({8200})},
       [](const Arrays& x) { return Arrays{sum(x[0])}; }},
      {"RowsAndColumns",
       false,
       "folds",
       {floats({37, 70})},
       [](const Arrays& x) { return Arrays{sum(x[0], 0), sum(x[0], 1)}; }},
      {"FiveResultsOfOnePass",
       false,
       "folds",
       {floats({600})},
       [](const Arrays& x) {
         return Arrays{sum(x[0]), sum(x[0] * x[0]), max(x[0]), any(x[0] > 2), sum(x[0] > 0)};
       }},
      {"SumsAddedInPlace",
       false,
       "__shfl_xor_sync",
       {floats({70, 40}), floats({70})},
       [](const Arrays& x) { return Arrays{x[1] + sum(x[0], 1)}; }},
  };
}

std::vector<KernelCase> scatter_cases() {
  return {
      {"HistogramsInSharedMemory",
       true,
       "shared_add_int32",
       {integers({340}), floats({340})},
       scatter_every_way},
      {"ScattersWithAtomics",
       true,
       "global_add_int32",
       {integers({90}), floats({90})},
       scatter_every_way},
      {"LastUpdateWinsInOneBlock",
       false,
       "shared_maximum",
       {floats({kBins}), integers({100}), floats({100})},
       last_wins},
      {"LastUpdateWinsAcrossBlocks",
       true,
       "global_maximum",
       {floats({kBins, 3}), integers({100}), floats({100, 3})},
       last_wins},
      {"FloatProductsInOrder",
       false,
       "thread == 0",
       {floats({kBins}), integers({99}), floats({99})},
       multiply_at},
      {"FloatProductsBySorting",
       false,
       "places[",
       {floats({kBins - 3, 2}), integers({200}), floats({200, 2})},
       multiply_at},
  };
}

// Few distinct values, with both zeros and NaN among them.
Array awkward(const Array& x) { return where(x > 0.9, NAN, round(x * 5)); }

Arrays sort_both_ways(const Arrays& x) {
  return {sort(awkward(x[0])), argsort(awkward(x[0]), -1, /*descending=*/true)};
}

std::vector<KernelCase> sequence_cases() {
  const auto sum_along = [](int axis) {
    return [axis](const Arrays& x) { return Arrays{cumsum(x[0], axis)}; };
  };
  return {
      {"SortRowsOnChip", false, "falls", {floats({5, 37})}, sort_both_ways},
      {"SortColumnsOnChip",
       true,
       "turn % ",
       {floats({2, 9, 5})},
       [](const Arrays& x) { return Arrays{sort((x[0] * 9).astype(DType::Int16), 1, true)}; }},
      {"RadixSort", true, "ranks", {floats({530})}, sort_both_ways},
      {"RadixSortOfBytes",
       true,
       "ranks",
       {floats({1030, 2})},
       [](const Arrays& x) { return Arrays{sort((x[0] * 99).astype(DType::Int8), 0)}; }},
      {"ScanRows", false, "sums1", {floats({3, 600})}, sum_along(1)},
      {"ScanColumnsTileByTile", true, "carry", {floats({35, 70})}, sum_along(0)},
      {"ScanInSpans", true, "span / 1", {floats({4200})}, sum_along(0)},
  };
}

std::vector<KernelCase> row_cases() {
  const auto softmax_of = [](const Arrays& x) { return Arrays{softmax(x[0])}; };
  return {
      {"SoftmaxOnChip", true, "* row", {floats({7, 70})}, softmax_of},
      {"SoftmaxOfShortRows", true, "thread * 5", {floats({70, 5})}, softmax_of},
      {"SoftmaxOfRowsTooLongForTheChip", true, "__shfl_xor_sync", {floats({3, 700})}, softmax_of},
      {"LayerNormWithItsStatistics",
       true,
       "* row",
       {floats({2, 3, 40}), floats({3, 40})},
       [](const Arrays& x) {
         const Array spread = stddev(x[0], -1, true);
         return Arrays{(x[0] - mean(x[0], -1, true)) / spread * x[1], spread};
       }},
      {"ShortRowsThroughSharedMemory",
       false,
       "thread * 13",
       {floats({300, 12})},
       [](const Arrays& x) { return Arrays{sum(x[0], 1)}; }},
      {"SmallSystemsThroughSharedMemory",
       true,
       "thread * 9",
       {floats({40, 3, 3}), floats({40, 3, 2})},
       [](const Arrays& x) { return Arrays{linalg::solve(x[0], x[1])}; }},
      {"ExtremesByKeys",
       false,
       "<< ",
       {floats({6, 90})},
       [](const Arrays& x) {
         return Arrays{argmax(round(x[0] * 5), 1), argmin(awkward(x[0]), 1),
                       argmin((x[0] * 9).astype(DType::Int8))};
       }},
  };
}

Arrays descend(const Arrays& x, const Array& steps) {
  return {repeat(steps, [&](const Array& y) { return y - (0.01 * mean(y - x[0])); }, x[1])};
}

Arrays orbit(const Arrays& x, const Array& steps) {
  return {repeat(steps, [&](const Array& y) { return 3.9 * y * (1 - y); }, abs(x[0]))};
}

std::vector<KernelCase> loop_cases() {
  return {
      {"LoopInEachThread",
       false,
       "carry",
       {floats({100})},
       [](const Arrays& x) { return orbit(x, 20); }},
      {"LoopInEachTeam",
       false,
       "__shfl_xor_sync",
       {floats({5, 70}), floats({5, 1})},
       [](const Arrays& x) {
         const auto step = [&](const Array& y) { return y - (0.5 * mean(y - x[0], 1, true)); };
         return Arrays{repeat(4, step, x[1])};
       }},
      {"LoopInOneBlock",
       false,
       "folds",
       {floats({300}), floats({})},
       [](const Arrays& x) { return descend(x, 5); }},
      {"SwapsInSharedMemory", false, "held", {floats({100})}, smooth_five_times},
      {"WhileLoopInOneBlock", false, "held", {floats({100})}, smooth_until_small},
      {"SwapsInGlobalMemory",
       true,
       "held",
       {floats({900})},
       [](const Arrays& x) {
         const auto step = [](const Array& i, flat::ArraySpan state) {
           return Arrays{update(state[1], {i}, state[0][i] + 1), state[0]};
         };
         return flat::fori_loop(0, 3, step, {{x[0], -x[0]}});
       }},
      {"OneBlockForEachMember", true, "+= blocks", {floats({12, 200})}, smooth_each_row, true},
      {"MembersWithArraysInGlobalMemory",
       true,
       "(i64)block",
       {floats({8, 500})},
       smooth_each_row,
       true},
      {"LaunchesAtEachStep", true, "block <", {floats({100})}, smooth_five_times},
      {"LaunchesBehindAGate", true, "9223372036854775807", {floats({100})}, smooth_until_small},
  };
}

// Each element takes its own number of steps.
Array grow_each(const Array& x) {
  return vmap([](const Array& each) {
    return repeat_while([](const Array& y) { return y < 9; },
                        [](const Array& y) { return 1.1 * y; }, abs(each) + 0.01);
  })(x);
}

std::vector<KernelCase> strip_cases() {
  const auto cut = [](std::string name, std::string sign, std::vector<Type> types,
                      Function function, bool has_costly_launches = false) {
    return KernelCase{
        std::move(name) + "InStrips", true, std::move(sign), std::move(types), std::move(function),
        has_costly_launches};
  };
  const auto smooth_and_grow = [](const Array& y) { return sin(grow_each(smoothed(y))); };
  // Its second loop pauses after the first one's bound has changed.
  const auto two_in_a_row = [](const Array&, flat::ArraySpan state) {
    const Array first = repeat(state[1], smoothed, state[0]);
    const Array more = state[1] + (first[0] < 9).astype(DType::Int64);
    return Arrays{1 + repeat(more, smoothed, first), more};
  };
  const auto halve_long = [](const Array& y) {
    return 3 + repeat_while([](const Array& z) { return max(abs(z)) > 0.2; }, smoothed, y);
  };
  return {
      cut("LoopInEachThread", "fuel", {floats({70})},
          [](const Arrays& x) { return orbit(x, 131); }),
      cut("LoopOnAScalar", "fuel", {floats({})}, [](const Arrays& x) { return orbit(x, 131); }),
      cut("LoopInOneBlock", "fuel", {floats({20}), floats({})},
          [](const Arrays& x) { return descend(x, 23); }),
      cut("TwoLoopsWithTracedBounds", "fuel", {floats({70}), integers({})},
          [](const Arrays& x) {
            return Arrays{orbit(x, x[1] + 50)[0] + orbit({0.5 * x[0]}, x[1] + 70)[0]};
          }),
      cut("NestedLoopsInEachThread", "fuel", {floats({70})},
          [](const Arrays& x) {
            return Arrays{repeat(3, [](const Array& y) { return sin(grow_each(y)); }, x[0])};
          }),
      cut("OpenLoopAfterARowSum", "fuel", {floats({5, 70})},
          [](const Arrays& x) { return Arrays{grow_each(sum(x[0], 1))}; }),
      cut("SumOfOpenLoops", "fuel", {floats({70})},
          [](const Arrays& x) { return Arrays{sum(grow_each(x[0]))}; }),
      cut(
          "NestedLoopsInOneBlock", "fuel", {floats({40})},
          [=](const Arrays& x) { return Arrays{sum(repeat(3, halve_long, 2 * x[0])), x[0] + 1}; },
          true),
      cut(
          "BoundsThatChange", "fuel", {floats({40})},
          [=](const Arrays& x) {
            return flat::fori_loop(0, 3, two_in_a_row,
                                   {{x[0], (x[0][0] + 4).astype(DType::Int64)}});
          },
          true),
      cut(
          "OpenLoopsInTheThreadsOfOneBlock", "fuel = least_fuel", {floats({40})},
          [=](const Arrays& x) { return Arrays{repeat(3, smooth_and_grow, x[0])}; }, true),
      cut(
          "OpenLoopForEachMember", "+= blocks;", {floats({12, 200})},
          [=](const Arrays& x) { return Arrays{vmap(halve_long)(x[0])}; }, true),
  };
}

}  // namespace

Array softmax(const Array& x) {
  const Array weights = exp(x - max(x, -1, true));
  return weights / sum(weights, -1, true);
}

graph::ProgramPtr traced(const std::vector<Type>& types, const Function& function) {
  graph::Trace trace;
  Arrays parameters;
  for (const Type& type : types) parameters.emplace_back(trace.parameter(type));
  std::vector<graph::NodePtr> results;
  for (const Array& result : function(parameters)) results.push_back(result.node());
  return trace.close(results, graph::Literals::MakeConstant).program;
}

random_programs::Example example_of(const std::vector<Type>& types, const Function& function) {
  random_programs::Dice dice(1);
  random_programs::Example example{.program = traced(types, function)};
  for (const Type& type : types) {
    random_programs::Bytes elements(type.bytes());
    for (std::size_t at = 0; at < elements.size(); at += item_size(type.dtype)) {
      const double fraction = static_cast<double>(from_bits<std::int64_t>(dice.bits())) * 0x1p-63;
      const Bits bits = is_float(type.dtype) ? encode(type.dtype, fraction) : dice.below(kBins);
      std::memcpy(&elements[at], &bits, item_size(type.dtype));
    }
    example.inputs.push_back({.elements = std::move(elements), .donated = type.rank() > 0});
  }
  return example;
}

Settings KernelCase::adjusted(const Settings& settings) const {
  Settings own = is_cramped ? cramped(settings) : settings;
  if (has_costly_launches) own.launch_work = settings.launch_work;
  return own;
}

const std::vector<KernelCase>& kernel_cases() {
  static const std::vector<KernelCase> kCases = [] {
    std::vector<KernelCase> all;
    for (const auto& group : {map_cases(), reduction_cases(), scatter_cases(), sequence_cases(),
                              row_cases(), loop_cases(), strip_cases()})
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }();
  return kCases;
}

std::vector<int> seeds(int default_count) {
  std::vector<int> all(environment_count("FRIT_FUZZ_COUNT").value_or(default_count));
  std::iota(all.begin(), all.end(), environment_count("FRIT_FUZZ_FIRST").value_or(1));
  return all;
}

Settings settings_for_seed(int seed, const Settings& settings) {
  return seed % 2 == 0 ? cramped(settings) : settings;
}

}  // namespace frit::gpu
