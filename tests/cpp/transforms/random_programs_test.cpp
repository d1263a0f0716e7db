#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "random_programs/compare.h"
#include "random_programs/dice.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/autodiff/forward.h"
#include "transforms/autodiff/reverse.h"
#include "transforms/vmap/batch.h"

namespace frit::transforms {
namespace {

using random_programs::Dice;
using random_programs::Example;

// The reference engine runs each program several times over.
constexpr std::int64_t kLargestInput = 20'000;

std::uint64_t seed_count(std::uint64_t usual) {
  const char* asked = std::getenv("FRIT_FUZZ_COUNT");
  return asked != nullptr ? std::stoull(asked) : usual;
}

bool is_large(const Program& program) {
  return std::ranges::any_of(program.instructions, [](const graph::Instruction& each) {
    return each.type.size() > kLargestInput;
  });
}

// The example's inputs, with another function of them.
Example with_function(Example example, NodeFunction function) {
  std::vector<Type> types;
  types.reserve(example.inputs.size());
  for (const ValueId input : example.program->inputs) types.push_back(example.program->type(input));
  example.program = trace_on(types, function).program;
  return example;
}

// Values for another member of a batch, which loop bounds and indices can still take.
NodePtr varied(const NodePtr& x) {
  if (const std::int64_t size = x->type.size(); size > 1) {
    return graph::reshape(graph::slice(graph::reshape(x, {size}), {size - 1}, {-1}, {size}),
                          x->shape());
  }
  if (x->dtype() == DType::Bool) return compute(ScalarOp::Not, x);
  return is_float(x->dtype()) ? -x : compute(ScalarOp::Xor, x, 1);
}

NodePtr stack(const NodePtr& first, const NodePtr& second, int axis) {
  const Batch one{.size = 1};
  return graph::concatenate({one.along({first}, axis), one.along({second}, axis)}, axis);
}

// Two members, which differ in some of their arguments.
NodeList run_pair(const Program& program, NodeSpan inputs, std::uint64_t seed, bool as_batch) {
  Dice dice(seed);
  NodeList others;
  BatchedList both;
  for (const NodePtr& input : inputs) {
    const int axis =
        dice.percent(60) ? static_cast<int>(dice.below(input->type.rank() + 1)) : kUnbatched;
    others.push_back(axis == kUnbatched ? input : varied(input));
    both.push_back({axis == kUnbatched ? input : stack(input, others.back(), axis), axis});
  }
  if (as_batch) return run_stacked(program, {.size = 2}, both);
  NodeList outputs = graph::replay(program, inputs);
  const NodeList second = graph::replay(program, others);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = stack(outputs[i], second[i], 0);
  return outputs;
}

bool has_fault(const std::vector<random_programs::Output>& outputs) {
  return std::ranges::any_of(outputs, [](const auto& output) { return output.fault.has_value(); });
}

TEST(RandomTransforms, ABatchHasTheBitsOfItsMembers) {
  for (std::uint64_t seed = 1; seed <= seed_count(300); ++seed) {
    const Example example = random_programs::generate(seed);
    if (is_large(*example.program)) continue;
    const auto pair = [&](bool as_batch) {
      return with_function(example, [&](NodeSpan inputs) {
        return run_pair(*example.program, inputs, seed, as_batch);
      });
    };
    const auto expected = expected_outputs(pair(false));
    if (has_fault(expected)) {
      ASSERT_TRUE(has_fault(expected_outputs(pair(true)))) << "seed " << seed;
    } else {
      ASSERT_EQ(difference(pair(true), expected), std::nullopt) << "seed " << seed << '\n'
                                                                << describe(example);
    }
  }
}

// Forward mode on the gradient of the program, in the direction of its own arguments.
NodeList second_derivatives(const Program& program, NodeSpan inputs) {
  const auto floats = [](NodeSpan nodes) {
    NodeList kept;
    for (const NodePtr& node : nodes) kept.push_back(is_float(node->dtype()) ? node : nullptr);
    return kept;
  };
  const graph::Closure gradient = trace_on(types_of(inputs), [&](NodeSpan parameters) {
    // Only floats may be varied, so the others go in as what the function captures.
    const Mask is_varied = present(floats(parameters));
    const NodeList varied = gather_marked(parameters, is_varied);
    const graph::Closure function = trace_on(types_of(varied), [&](NodeSpan values) {
      return graph::replay(program, replace_marked(joined({}, parameters), is_varied, values));
    });
    const Pullback pull_back(*function.program, joined(varied, function.captures), varied.size(),
                             program.outputs.size());
    return joined(pull_back.outputs(), pull_back(floats(pull_back.outputs())));
  });
  Duals results =
      push_forward(*gradient.program, {joined({}, inputs), floats(inputs)}, Purpose::Compute);
  std::erase(results.tangents, nullptr);
  return joined(results.values, results.tangents);
}

TEST(RandomTransforms, DerivativesHaveTheSameBitsInCompiledCode) {
  for (std::uint64_t seed = 1; seed <= seed_count(40); ++seed) {
    const Example plain = random_programs::generate(seed);
    if (is_large(*plain.program)) continue;
    const Example example = with_function(
        plain, [&](NodeSpan inputs) { return second_derivatives(*plain.program, inputs); });
    EXPECT_EQ(compiled_difference(example, expected_outputs(example), 32, true), std::nullopt)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace frit::transforms
