#include <gtest/gtest.h>

#include "frit/frit.h"
#include "graph/rewriter.h"
#include "graph/trace.h"
#include "graph/verify.h"
#include "lower/batches/choose_forms.h"
#include "lower/batches/tile_batch.h"
#include "passes/branches_to_loops.h"
#include "passes/lift_checks.h"
#include "passes/simplify.h"
#include "random_programs/compare.h"

namespace frit::compiler {
namespace {

using namespace graph;

constexpr Target kCpu{
    .workers = 2, .parallel_work = 4e5, .vector_bytes = 64, .vector_registers = 32};

ProgramPtr prepared(const ProgramPtr& program) {
  return branches_to_loops(simplify(*simplify(*lift_checks(program).program)));
}

ProgramPtr traced(const Shape& shape, FunctionRef<Array(const Array&)> function) {
  graph::Trace trace;
  const std::array outputs = {function(Array(trace.parameter({DType::Float32, shape}))).node()};
  return prepared(trace.close(outputs, graph::Literals::MakeConstant).program);
}

ProgramPtr repeated(const Shape& shape, FunctionRef<Array(const Array&)> step) {
  return traced(shape, [&](const Array& x) {
    return fori_loop(0, 500, [&](const Array&, const Array& y) { return step(y); }, x);
  });
}

const Operation& first_loop(const Program& program) {
  return std::ranges::find(program.instructions, Primitive::Loop, &Instruction::primitive)
      ->operation;
}

Dims batch_sizes(const Shape& shape, FunctionRef<Array(const Array&)> step) {
  Dims sizes;
  for (const Batch& batch : find_batches(first_loop(*repeated(shape, step))))
    sizes.push_back(batch.size);
  return sizes;
}

constexpr auto kMixRows = [](const Array& x) { return x + (0.1 * roll(x, {1}, {1})); };

TEST(FindBatches, FindsTheAxesAlongWhichElementsNeverMeet) {
  EXPECT_EQ(batch_sizes({5, 7}, [](const Array& x) { return x * x; }), (Dims{5, 7, 35}));
  EXPECT_EQ(batch_sizes({5, 7}, kMixRows), Dims{5});
  EXPECT_EQ(batch_sizes({5, 7}, [](const Array& x) { return x - sum(x, {0}); }), Dims{7});
  EXPECT_EQ(batch_sizes({5, 7}, [](const Array& x) { return x - sum(x); }), Dims{});
  EXPECT_EQ(batch_sizes({5, 5}, [](const Array& x) { return x + transpose(x); }), Dims{});
}

TEST(FindBatches, FollowsAnAxisThroughAReshape) {
  const auto through = [](const Shape& shape) {
    return batch_sizes(
        {6, 4}, [&](const Array& x) { return reshape(kMixRows(reshape(x, shape)), x.shape()); });
  };
  EXPECT_EQ(through({12, 2}), Dims{6});
  EXPECT_EQ(through({4, 6}), Dims{});
}

TEST(ChooseForms, ShortRowsStayInRegistersAndLongOnesAreTiledAtAnyBatchSize) {
  for (const std::int64_t members : {4096, 4093}) {
    for (const std::int64_t length : {16, 17, 24}) {
      const ProgramPtr program = repeated({members, length}, kMixRows);
      EXPECT_EQ(tile_batches(program, kCpu), program);
      const LaneVerdicts verdicts = choose_lane_layouts(*program, kCpu);
      EXPECT_EQ(verdicts.at(loop_key(first_loop(*program))).layout.value().lanes(), members);
    }
    const ProgramPtr tiled = simplify(*tile_batches(repeated({members, 3000}, kMixRows), kCpu));
    EXPECT_TRUE(first_loop(*tiled).loop_traits().has_independent_steps);
  }
}

// Whatever the cost, each batch of each loop is tiled, at widths that mostly leave a remainder.
TEST(TileBatch, ChangesNoBitOfARandomProgram) {
  int tiled_loops = 0;
  int masked_loops = 0;
  for (int seed = 1; seed <= 1200; ++seed) {
    random_programs::Example example = random_programs::generate(seed);
    const ProgramPtr program = example.program = prepared(example.program);
    const auto tile = [&](ProgramBuilder& builder, const Instruction& loop,
                          ValueId value) -> std::optional<ValueIds> {
      if (loop.primitive() != Primitive::Loop) return std::nullopt;
      const std::vector<Batch> batches = find_batches(loop.operation);
      if (batches.empty()) return std::nullopt;
      const Batch& batch = batches[seed % batches.size()];
      if (batch.size > 200) return std::nullopt;
      ++tiled_loops;
      masked_loops += batch.needs.mask ? 1 : 0;
      const std::int64_t width = std::max<std::int64_t>(batch.size / (2 + (seed % 5)), 1);
      return tile_batch(builder, loop, loop_operand_needs(*program, value, batch.needs), batch,
                        width);
    };
    random_programs::Example tiled = example;
    tiled.program = rewrite(program, tile);
    if (tiled.program == program) continue;
    verify(*tiled.program);
    const auto expected = random_programs::expected_outputs(example);
    const auto actual = random_programs::expected_outputs(tiled);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Type& type = program->type(program->outputs[i]);
      EXPECT_EQ(random_programs::first_difference(type, expected[i], actual[i]), std::nullopt)
          << "seed " << seed;
    }
  }
  EXPECT_GT(tiled_loops, 100);
  EXPECT_GT(masked_loops, 5);
}

}  // namespace
}  // namespace frit::compiler
