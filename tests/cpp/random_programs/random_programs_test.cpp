// Compares compiled code with the reference engine, bit for bit, on programs made from seeds.
// Compiled code runs against guard pages. `make fuzz` runs this for a given time.
//
//   FRIT_FUZZ_FIRST, FRIT_FUZZ_COUNT  the seeds: 1 and a few hundred, unless they are set
//                                     With a count, each seed runs at every vector width
//   FRIT_FUZZ_SECONDS                 go on for this long, whatever the count
//   FRIT_FUZZ_FAILURES                how many to shrink and print before stopping: 3
//   FRIT_FUZZ_IN_PROCESS              print each program and run it with no fork, for a debugger

#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <set>

#include "backends/cpu/sweep/swept_nest.h"
#include "base/environment.h"
#include "base/text.h"
#include "frit/runtime.h"
#include "loops/queries.h"
#include "pipeline.h"
#include "random_programs/compare.h"
#include "random_programs/shrink.h"

namespace frit::random_programs {
namespace {

using graph::Primitive;

constexpr int kDefaultCount = 300;

int first_seed() { return environment_count("FRIT_FUZZ_FIRST").value_or(1); }
int end_seed() {
  return first_seed() + environment_count("FRIT_FUZZ_COUNT").value_or(kDefaultCount);
}

// Returns whether a seed is to be run, as the count or the clock decides.
auto seed_limit() {
  using Clock = std::chrono::steady_clock;
  const std::optional<int> seconds = environment_count("FRIT_FUZZ_SECONDS");
  const auto deadline = Clock::now() + std::chrono::seconds(seconds.value_or(0));
  return [=](int seed) { return seconds ? Clock::now() < deadline : seed < end_seed(); };
}

void visit_instructions(const graph::Program& program,
                        FunctionRef<void(const graph::Instruction&)> visit) {
  for (const graph::Instruction& instruction : program.instructions) {
    visit(instruction);
    if (has_body(instruction.primitive())) {
      visit_instructions(instruction.operation.body(), visit);
    }
  }
}

// Compiles afresh, and leaves the user's disk cache alone.
class CompiledCode : public testing::TestWithParam<int> {
 public:
  CompiledCode() { setenv("FRIT_CACHE_DIR", cache_.c_str(), 1); }
  ~CompiledCode() override { std::filesystem::remove_all(cache_); }

 private:
  std::string cache_ = concat(testing::TempDir(), "frit-random-programs-", getpid());
};

TEST_P(CompiledCode, HasTheBitsOfTheReference) {
  const bool isolated = !environment_text("FRIT_FUZZ_IN_PROCESS");
  const auto compare = [&](const Example& example) {
    return compiled_difference(example, expected_outputs(example), GetParam(), isolated);
  };
  int failures_left = environment_count("FRIT_FUZZ_FAILURES").value_or(3);
  int seed = first_seed();
  for (const auto is_wanted = seed_limit(); is_wanted(seed) && failures_left > 0; ++seed) {
    // The widths take the seeds in turns, unless certain ones are asked for.
    if (!environment_text("FRIT_FUZZ_COUNT") && 16 << (seed % 3) != GetParam()) continue;
    const Example example = generate(seed);
    if (!isolated) std::cerr << "seed " << seed << ", " << describe(example);
    const auto found = compare(example);
    if (!found) continue;
    const Example small =
        shrink(example, [&](const Example& each) { return compare(each).has_value(); });
    ADD_FAILURE() << "seed " << seed << ": " << *found << "\nshrunk, it "
                  << compare(small).value_or("failed only once") << "\n"
                  << describe(small);
    --failures_left;
  }
  std::cout << "ran the seeds from " << first_seed() << " to " << seed - 1 << '\n';
}

INSTANTIATE_TEST_SUITE_P(VectorBytes, CompiledCode, testing::Values(64, 32, 16),
                         testing::PrintToStringParamName());

TEST(RandomPrograms, DonatingInputsChangesNoReferenceResult) {
  const Engine before = engine();
  set_engine(Engine::Reference);
  for (int seed = first_seed(); seed < end_seed(); ++seed) {
    const Example example = generate(seed);
    EXPECT_EQ(difference(example, expected_outputs(example)), std::nullopt) << "seed " << seed;
  }
  set_engine(before);
}

TEST(RandomPrograms, UseEveryPrimitiveOperationAndType) {
  std::set<Primitive> primitives;
  std::set<graph::ScalarOp> operations;
  std::set<DType> dtypes;
  // A few hundred programs can miss a rare operation by chance.
  for (int seed = 1; seed <= 4 * kDefaultCount; ++seed) {
    visit_instructions(*generate(seed).program, [&](const graph::Instruction& instruction) {
      primitives.insert(instruction.primitive());
      operations.insert(instruction.operation.scalar);
      dtypes.insert(instruction.type.dtype);
    });
  }
  EXPECT_EQ(primitives.size(), static_cast<int>(Primitive::Result) + 1);
  EXPECT_EQ(operations.size(), graph::kScalarOpCount);
  EXPECT_EQ(dtypes.size(), kDTypeCount);
}

// What the schedule has done to a plan, in the words of the passes.
void note_schedule(const compiler::Plan& plan, std::set<std::string>& seen) {
  for (const compiler::Kernel& kernel : plan.kernels) {
    for (const std::string_view pass : {"distribute", "pack", "split reductions", "unroll"}) {
      if (concat(kernel.passes, ',').find(concat(pass, ',')) != std::string::npos)
        seen.emplace(pass);
    }
    for (const std::string_view pass : {"tile", "unroll and jam"}) {
      if (kernel.passes.find(pass) != std::string::npos && kernel.nest.is_further_piece)
        seen.insert(concat(pass, " with a remainder"));
    }
    if (kernel.is_parallel) seen.insert("parallelize");
    for (const loops::Statement& each : kernel.nest.statements) {
      if (each.lanes > 1 &&
          kernel.nest.extent(kernel.nest.blocks[each.body].variables.back()) % each.lanes > 0)
        seen.insert("vectorize with a remainder");
      if (each.poll_interval > 0) seen.insert("poll");
    }
  }
  if (!find_all(plan.control, loops::Kind::Map).empty()) seen.insert("tile batches");
}

TEST(RandomPrograms, UseEverySchedulePass) {
  const std::set<std::string> wanted = {"distribute",
                                        "unroll",
                                        "tile with a remainder",
                                        "pack",
                                        "split reductions",
                                        "unroll and jam with a remainder",
                                        "vectorize with a remainder",
                                        "parallelize",
                                        "poll",
                                        "tile batches",
                                        "sweep",
                                        "sweep around the ends",
                                        "sweep with a counter"};
  std::set<std::string> seen;
  for (int seed = 1; seed <= 20 * kDefaultCount && seen != wanted; ++seed) {
    const compiler::Target target{.workers = 3,
                                  .parallel_work = 4e5,
                                  .vector_bytes = 32,
                                  .vector_registers = 16,
                                  .schedule_seed = static_cast<unsigned>(seed)};
    const compiler::Plan plan =
        compile(*compiler::PreparedProgram(generate(seed).program).checked.program, target);
    note_schedule(plan, seen);
    for (const cpu::SweptNest& nest : cpu::swept_nests(plan, target)) {
      seen.insert("sweep");
      if (nest.wraps_around) seen.insert("sweep around the ends");
      if (!nest.copied.empty()) seen.insert("sweep with a counter");
    }
  }
  EXPECT_EQ(seen, wanted);
}

TEST(RandomPrograms, OneWrongBitIsFound) {
  std::set<DType> tried;
  for (int seed = 1; seed <= 60; ++seed) {
    const Example example = generate(seed);
    std::vector<Output> expected = expected_outputs(example);
    const DType dtype = example.program->type(example.program->outputs[0]).dtype;
    if (expected[0].elements.empty()) continue;
    Bits first = 0;
    std::memcpy(&first, expected[0].elements.data(), item_size(dtype));
    // The payload of a NaN may differ.
    if (std::isnan(decode<double>(dtype, first))) continue;
    expected[0].elements.front() ^= std::byte{1};
    EXPECT_NE(difference(example, expected), std::nullopt) << "seed " << seed;
    tried.insert(dtype);
  }
  EXPECT_TRUE(tried.contains(DType::Float32) && tried.contains(DType::Float64));
}

TEST(RandomPrograms, ShrinkToTheInstructionAtFault) {
  const auto has_reduction = [](const Example& example) {
    return std::ranges::any_of(example.program->instructions, [](const auto& instruction) {
      return instruction.primitive() == Primitive::Reduce;
    });
  };
  int seed = 1;
  while (!has_reduction(generate(seed)) || generate(seed).program->size() < 20) ++seed;
  const Example small = shrink(generate(seed), has_reduction);
  EXPECT_EQ(small.program->size(), 2) << describe(small);
}

}  // namespace
}  // namespace frit::random_programs
