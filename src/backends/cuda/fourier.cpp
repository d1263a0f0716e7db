// cuFFT takes dense lines of interleaved parts, so a kernel gathers its input and one spreads its
// output.

#include <algorithm>

#include "backends/cuda/routines.h"
#include "base/shape_math.h"
#include "graph/sequences.h"

namespace frit::cuda {
namespace {

using graph::Routine;

// A plan holds tables and code on the device, outside frit's pool.
constexpr std::size_t kMostPlans = 16;

MatrixLayout with_axis_last(const Shape& shape, const Dims& strides, int axis) {
  const Dims order = concatenated(other_axes(static_cast<int>(shape.size()), {axis}), {axis});
  return layout_of(
      {.type = {.shape = select_axes(shape, order)}, .strides = select_axes(strides, order)});
}

int type_of(Routine routine, bool is_single) {
  if (routine == Routine::Fourier) return is_single ? kComplex32 : kComplex64;
  if (routine == Routine::RealFourier) return is_single ? kFromReal32 : kFromReal64;
  return is_single ? kToReal32 : kToReal64;
}

FourierPlan make_plan(LibraryCall& call, FourierPlan plan) {
  Driver& driver = call.stream().driver();
  int handle = 0;
  call.cufft(&CufftApi::create, &handle);
  plan.handle = {new int(handle), [&driver](const int* kept) {
                   release(driver.context(), [&](const ContextScope&) {
                     static_cast<void>(driver.libraries().cufft().destroy(*kept));
                   });
                   delete kept;
                 }};
  call.cufft(&CufftApi::set_own_workspace, handle, 0);
  CufftApi::Long length = plan.length;
  call.cufft(&CufftApi::make_plan, handle, 1, &length, nullptr, 1, 0, nullptr, 1, 0, plan.type,
             plan.lines, &plan.workspace_bytes);
  call.cufft(&CufftApi::set_stream, handle, call.stream().native());
  return plan;
}

const FourierPlan& plan_for(LibraryCall& call, int type, std::int64_t length, std::int64_t lines) {
  std::list<FourierPlan>& plans = call.stream().library_handles().fourier_plans;
  const auto found = std::ranges::find_if(plans, [&](const FourierPlan& plan) {
    return plan.type == type && plan.length == length && plan.lines == lines;
  });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
    return plans.front();
  }
  if (plans.size() == kMostPlans) {
    // Queued transforms may still use its tables.
    call.stream().synchronize();
    plans.pop_back();
  }
  return plans.emplace_front(make_plan(call, {type, length, lines}));
}

void transform(LibraryCall& call, const FourierPlan& plan, Data input, Data output) {
  const int handle = *plan.handle;
  call.cufft(&CufftApi::set_workspace, handle,
             data(call.scratch(static_cast<std::int64_t>(plan.workspace_bytes))));
  switch (plan.type) {
    case kComplex32: return call.cufft(&CufftApi::complex32, handle, input, output, kForward);
    case kComplex64: return call.cufft(&CufftApi::complex64, handle, input, output, kForward);
    case kFromReal32: return call.cufft(&CufftApi::from_real32, handle, input, output);
    case kFromReal64: return call.cufft(&CufftApi::from_real64, handle, input, output);
    case kToReal32: return call.cufft(&CufftApi::to_real32, handle, input, output);
    default: return call.cufft(&CufftApi::to_real64, handle, input, output);
  }
}

}  // namespace

void fourier(LibraryCall& call, const graph::Operation& operation,
             std::span<const DeviceView> operands, Results results) {
  const Routine routine = operation.routine;
  const DeviceView& real = operands.front();
  const DeviceView& imag = operands.back();
  const Type& result = operation.result_types()[0];
  const int axis = axis_of(operation, result.rank());
  const std::int64_t length =
      (routine == Routine::InverseRealFourier ? result : real.type).shape[axis];
  const std::int64_t real_length = routine == Routine::Fourier ? 0 : length;

  Data input = data(call.scratch(std::ssize(operands) * real.type.bytes()));
  call.launch("join_parts", real.type.size(), input, data(real.address),
              with_axis_last(real.type.shape, real.strides, axis),
              operands.size() > 1 ? data(imag.address) : nullptr,
              with_axis_last(imag.type.shape, imag.strides, axis), real_length);
  Data output = routine == Routine::Fourier
                    ? input
                    : data(call.scratch(std::ssize(results) * result.bytes()));
  transform(call,
            plan_for(call, type_of(routine, result.dtype == DType::Float32), length,
                     result.size() / result.shape[axis]),
            input, output);
  call.launch("split_parts", result.size(), data(results[0]),
              results.size() > 1 ? data(results[1]) : nullptr,
              with_axis_last(result.shape, row_major_strides(result.shape), axis), output,
              real_length);
}

}  // namespace frit::cuda
