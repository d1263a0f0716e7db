#include "backends/cpu/host_calls.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/fail.h"
#include "base/shape_math.h"
#include "base/thread_pool.h"
#include "frit/runtime.h"
#include "graph/reduction_order.h"
#include "routines/run.h"

namespace frit::cpu {
namespace {

// Like the others that generated code calls, these return 0 to let it go on.
std::int64_t poll() { return should_stop() ? 1 : 0; }

std::int64_t commit(Call* call) {
  if (call->overwrites_input) call->commitment.emplace();
  return 0;
}

std::int64_t add_to_sweep(Call* call, std::int64_t nest, Task task, std::byte** buffers) {
  if (!call->sweep) call->sweep.emplace();
  call->sweep->add(call->swept_nests[nest], task, buffers);
  return poll();
}

std::int64_t finish_sweep(Call* call) {
  if (call->sweep) call->sweep->finish();
  return poll();
}

// Here the task's arguments are its number and its worker's. The runs may take very different
// times, so they are handed out a few at a time.
std::int64_t run_map(Task task, std::byte** buffers, std::int64_t count, std::int64_t workers) {
  const std::int64_t run = std::max<std::int64_t>(count / (workers * 4 * kTasksPerThread), 1);
  parallel_for(divide_rounding_up(count, run), static_cast<int>(workers),
               [&](std::int64_t index, int worker) {
                 const std::int64_t end = std::min((index + 1) * run, count);
                 for (std::int64_t i = index * run; i < end && !should_stop(); ++i)
                   task(buffers, i, worker);
               });
  return poll();
}

std::int64_t call_library(Call* call, std::byte** buffers, std::int64_t index) noexcept {
  try {
    raise_if_interrupted();
    const compiler::LibraryCall& step = call->library_calls[index];
    SmallVector<StridedView, 2> operands;
    for (const auto& [buffer, type, offset, strides] : step.operands) {
      operands.push_back({buffers[buffer] + (offset * item_size(type.dtype)), type, strides});
    }
    SmallVector<std::byte*, 4> results;
    for (const compiler::BufferId result : step.results) results.push_back(buffers[result]);
    routines::run(step.operation, operands, results);
    return 0;
  } catch (...) {
    call->failure = std::current_exception();
    return 1;
  }
}

// Steps 2 and 3 of reduction_order.h.
template <class T, class Join, int kIdentity>
T reduce_block(const T* block, std::int64_t count) {
  constexpr std::int64_t kRow = graph::kPartialCount;
  std::array<T, kRow> partials;
  partials.fill(kIdentity);
  for (; count >= kRow; count -= kRow, block += kRow) {
    for (int i = 0; i < kRow; ++i) partials[i] = Join()(partials[i], block[i]);
  }
  for (int i = 0; i < count; ++i) partials[i] = Join()(partials[i], block[i]);
  for (int half = kRow / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) partials[i] = Join()(partials[i], partials[i + half]);
  }
  return partials[0];
}

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void* host_function(std::string_view name) {
  using Unary = double(double);
  const std::initializer_list<std::pair<std::string_view, void*>> functions = {
      {"frit_should_stop", address_of(poll)},
      {"frit_commit", address_of(commit)},
      {"frit_run_tasks", address_of(run_tasks)},
      {"frit_run_map", address_of(run_map)},
      {"frit_add_to_sweep", address_of(add_to_sweep)},
      {"frit_finish_sweep", address_of(finish_sweep)},
      {"frit_call_library", address_of(call_library)},
      {"frit_add_block_float32", address_of(reduce_block<float, std::plus<>, 0>)},
      {"frit_add_block_float64", address_of(reduce_block<double, std::plus<>, 0>)},
      {"frit_multiply_block_float32", address_of(reduce_block<float, std::multiplies<>, 1>)},
      {"frit_multiply_block_float64", address_of(reduce_block<double, std::multiplies<>, 1>)},
      {"memcpy", address_of(std::memcpy)},
      {"memmove", address_of(std::memmove)},
      {"memset", address_of(std::memset)},
      // Exact operations that old x86 processors have no instruction for.
      {"fma", address_of<double(double, double, double)>(std::fma)},
      {"fmaf", address_of(fmaf)},
      {"floor", address_of<Unary>(std::floor)},
      {"floorf", address_of(floorf)},
      {"ceil", address_of<Unary>(std::ceil)},
      {"ceilf", address_of(ceilf)},
      {"trunc", address_of<Unary>(std::trunc)},
      {"truncf", address_of(truncf)},
      {"nearbyint", address_of<Unary>(std::nearbyint)},
      {"nearbyintf", address_of(nearbyintf)},
  };
  for (const auto& [known, address] : functions) {
    if (known == name) return address;
  }
  internal_error(concat("generated code calls the unknown function ", name));
}

}  // namespace frit::cpu
