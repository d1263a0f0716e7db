#include "infer/numerics/scalars.h"

#include <algorithm>

#include "math/element_loop.h"

namespace frit::infer {
namespace {

using graph::ScalarOp;

template <ScalarOp kOp>
double apply(double x) {
  static const math::ElementLoop loop = math::element_loop(kOp, DType::Float64, DType::Float64);
  const void* operand = &x;
  double result = 0;
  loop(&result, &operand, 1);
  return result;
}

}  // namespace

double exponential(double x) { return apply<ScalarOp::Exp>(x); }
double logarithm(double x) { return apply<ScalarOp::Log>(x); }

double log_add(double a, double b) {
  return std::max(a, b) + logarithm(1 + exponential(-std::abs(a - b)));
}

RandomStream::RandomStream(const random::Key& key) {
  std::ranges::copy(key.data.to_vector<std::uint32_t>(), key_.begin());
}

void RandomStream::refill() {
  std::array<std::array<std::uint32_t, kBatch>, 4> inputs{};
  inputs[0].fill(key_[0]);
  inputs[1].fill(key_[1]);
  for (std::size_t i = 0; i < kBatch; ++i) {
    inputs[2][i] = static_cast<std::uint32_t>((counter_ + i) >> 32);
    inputs[3][i] = static_cast<std::uint32_t>(counter_ + i);
  }
  const std::array<const void*, 4> operands = {inputs[0].data(), inputs[1].data(), inputs[2].data(),
                                               inputs[3].data()};
  for (int word = 0; const ScalarOp op : {ScalarOp::ThreefryFirst, ScalarOp::ThreefrySecond}) {
    math::element_loop(op, DType::UInt32, DType::UInt32)(batch_[word++].data(), operands.data(),
                                                         kBatch);
  }
}

void RandomStream::seek(std::int64_t counter) {
  counter_ = counter / kBatch * kBatch;
  refill();
  counter_ = counter;
}

std::array<std::uint32_t, 2> RandomStream::words() {
  const std::size_t index = counter_ % kBatch;
  if (index == 0) refill();
  ++counter_;
  return {batch_[0][index], batch_[1][index]};
}

double RandomStream::uniform() {
  const auto [high, low] = words();
  return static_cast<double>(((std::uint64_t{high} << 32) | low) >> 11) * 0x1p-53;
}

}  // namespace frit::infer
