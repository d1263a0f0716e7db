#include "random/fills.h"

#include "frit/init.h"
#include "graph/trace.h"
#include "ops/core/beside.h"
#include "random/continuous.h"
#include "random/draw.h"
#include "random/parameters.h"
#include "runtime/lazy/evaluate.h"

namespace frit::random {
namespace {

constexpr double kCutDeviations = 2;

/// Brings forward the errors of pending arguments, to before the array has lost its old elements.
void compute_arguments(std::initializer_list<Array> arguments) {
  if (graph::Trace::current() != nullptr) return;
  for (const Array& argument : arguments) {
    if (!ops::is_known(argument)) eval(argument);
  }
}

}  // namespace

Array uniform_fill(const Type& type, const Array& low, const Array& high, const Key& key) {
  compute_arguments({low, high, key.data});
  return uniform_between("init.uniform", key, low, high, type.shape, type.dtype);
}

Array normal_fill(const Type& type, const Array& mean, const Array& stddev, const Key& key) {
  compute_arguments({mean, stddev, key.data});
  require_float_dtype("init.normal", type.dtype);
  return shift_and_scale("init.normal", normal(key, type.shape, type.dtype), mean, stddev,
                         {"mean", "std"});
}

Array truncated_normal_fill(const Type& type, const Array& mean, const Array& stddev,
                            const Key& key) {
  compute_arguments({mean, stddev, key.data});
  require_float_dtype("init.truncated_normal", type.dtype);
  const Array standard =
      truncated_normal(key, -kCutDeviations, kCutDeviations, type.shape, type.dtype);
  return shift_and_scale("init.truncated_normal", standard, mean, stddev, {"mean", "std"});
}

void queue_fill(const Array& x) {
  if (graph::Trace::current() != nullptr) return;
  runtime::enqueue({&x.node(), 1});
  runtime::raise_fault(x.node());
}

}  // namespace frit::random

namespace frit::init {
namespace {

void fill(Array& x, Array values) {
  x = ops::beside(x, std::move(values));
  random::queue_fill(x);
}

}  // namespace

void uniform(Array& x, const Array& low, const Array& high, const random::Key& key) {
  fill(x, random::uniform_fill(x.type(), low, high, key));
}

void normal(Array& x, const Array& mean, const Array& stddev, const random::Key& key) {
  fill(x, random::normal_fill(x.type(), mean, stddev, key));
}

void truncated_normal(Array& x, const Array& mean, const Array& stddev, const random::Key& key) {
  fill(x, random::truncated_normal_fill(x.type(), mean, stddev, key));
}

}  // namespace frit::init
