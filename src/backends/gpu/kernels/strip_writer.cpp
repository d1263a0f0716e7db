#include "backends/gpu/kernels/strip_writer.h"

#include <algorithm>

#include "backends/gpu/kernels/kernel_writer.h"
#include "base/shape_math.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {
namespace {

// A whole strip. Each loop around a pause may overdraw as much again, and an Int32 holds it all.
constexpr std::int64_t kFuel = 1 << 24;

}  // namespace

StripWriter::StripWriter(KernelWriter& kernel) : kernel_(kernel), code_(kernel.code()) {
  DevicePlan& device_plan = kernel.device_plan();
  buffers_ = {.is_resumed = device_plan.add_buffer(DType::Int32, item_size(DType::Int32)),
              .has_paused = device_plan.add_buffer(DType::Int32, item_size(DType::Int32)),
              .saved = device_plan.add_buffer(DType::UInt8, 0)};
  device_plan.buffers[buffers_.is_resumed].may_be_literal = true;
  kernel.rename(buffers_.is_resumed, "is_resumed");
  kernel.rename(buffers_.has_paused, "has_paused");
  kernel.rename(buffers_.saved, "saved");
  is_resumed_ = kernel.place(buffers_.is_resumed, false).name;
  pause_ = add_row({"paused_in"});

  // Blocks beyond those that run at full speed share the strip's time.
  const std::int64_t at_full_speed = std::max<std::int64_t>(
      kernel.module().settings().compute_units * kThreadsAtFullSpeed / kernel.threads(), 1);
  code_.line("i32 fuel = ", kFuel, " / ((blocks - 1) / ", at_full_speed, " + 1), paused_in = 0;");
  code_.line("i32 resumes_in = ", is_resumed_, " ? ", element(pause_), " : 0;");
}

StripWriter::Saved StripWriter::add_row(const Value& variable) {
  const std::int64_t offset = round_up(bytes_per_thread_, item_size(variable.dtype));
  bytes_per_thread_ = offset + item_size(variable.dtype);
  return {variable, offset};
}

std::string StripWriter::element(const Saved& saved) {
  Place row = kernel_.home(buffers_.saved, true);
  row.name.text = concat('(', row.name, " + (i64)blocks * ", saved.offset * kernel_.threads(), ')');
  return kernel_.element(row, saved.variable.dtype,
                         concat("block * ", kernel_.threads(), " + thread"));
}

void StripWriter::allow_divergence() {
  kernel_.declare_shared("least_fuel", DType::Int32, 1);
  code_.line("if (thread == 0) least_fuel[0] = fuel;");
}

void StripWriter::save(const std::vector<Saved>& state) {
  for (const Saved& saved : state) code_.assign({element(saved)}, saved.variable);
}

void StripWriter::loop(PausingLoop loop, Code::Body body, Code::Body advance) {
  const int number = ++loops_;
  // Later steps may overwrite what the bound was loaded from.
  loop.end = code_.variable("end", cast(loop.end, loop.counter.dtype));
  std::vector<Saved> state = {add_row(loop.counter), add_row(loop.end)};
  for (const Value& carry : loop.carries) state.push_back(add_row(carry));
  code_.when("resumes_in != 0", [&] {
    for (const Saved& saved : state) code_.assign(saved.variable, {element(saved)});
    code_.line("if (resumes_in == ", number, ") resumes_in = 0;");
  });

  const std::string goes_on = loop.stops_early ? loop.carries[0].text : "";
  std::vector<Saved> outer = std::exchange(inner_, {});
  ++depth_;
  write_steps(loop, goes_on, [&] {
    body();
    code_.when(inner_.empty() ? "" : is_running(), [&] {
      advance();
      code_.line(loop.counter, " += ", loop.stride, ';');
    });
    if (!inner_.empty()) code_.block("else", [&] { save(inner_); });
  });
  --depth_;
  inner_ = std::move(outer);

  code_.line("if (", both(concat(is_running(), " && ", loop.counter, " < ", loop.end), goes_on),
             ") paused_in = ", number, ';');
  if (is_in_loop()) {
    if (loop.diverges && kernel_.threads() > 1) agree_on_fuel(number);
    inner_.insert(inner_.end(), state.begin(), state.end());
    return;
  }
  // A thread that has finished resumes at the end of this loop.
  save(state);
  code_.line(element(pause_), " = ", is_running(), " ? ", number, " : paused_in;");
  code_.when("paused_in != 0",
             [&] { kernel_.store(kernel_.home(buffers_.has_paused, true), "0", {"1"}); });
}

// An unrolled loop pays for all its steps at once, so that they need no test.
void StripWriter::write_steps(const PausingLoop& loop, const std::string& goes_on,
                              Code::Body step) {
  const Value& counter = loop.counter;
  const std::int64_t cost = loop.interval == 0 ? 1 : divide_rounding_up(kFuel, loop.interval);
  if (loop.unrolling == 1) {
    kernel_.unroll(1);
    kernel_.loop(concat("for (; ", both(concat(counter, " < ", loop.end), goes_on),
                        " && fuel > 0; fuel -= ", cost, ')'),
                 step);
    return;
  }
  const DType word = integer_dtype(item_size(counter.dtype), /*with_sign=*/false);
  const Value left = code_.define(word, counter, " < ", loop.end, " ? ", cast(loop.end, word),
                                  " - ", cast(counter, word), " : 0");
  const Value most = code_.define(word, "fuel > 0 ? fuel / ", cost, " + 1 : 0");
  const Value steps = code_.define(DType::Int32, left, " < ", most, " ? ", left, " : ", most);
  code_.line("fuel -= ", steps, " * ", cost, ';');
  kernel_.unroll(loop.unrolling);
  kernel_.loop(concat("for (i32 done = 0; done < ", steps, "; ++done)"), step);
}

// Barriers follow, so all the threads pause if one does. Fuel only falls, so nothing is reset.
void StripWriter::agree_on_fuel(int number) {
  kernel_.combine_atomically({Space::Shared, {"least_fuel"}}, "0", graph::Combine::Minimum,
                             {"fuel"});
  kernel_.barrier(Space::Shared);
  code_.line("fuel = least_fuel[0];");
  kernel_.barrier(Space::Shared);
  code_.line("if (", is_running(), " && fuel <= 0) paused_in = ", number, ';');
}

void StripWriter::when_running(Code::Body body) {
  kernel_.loop(
      concat("for (bool once = resumes_in == 0 && ", is_running(), "; once; once = false)"), body);
}

void StripWriter::finish(Launch& launch) {
  kernel_.device_plan().buffers[buffers_.saved].bytes =
      bytes_per_thread_ * launch.blocks * launch.threads;
  launch.strips = buffers_;
}

}  // namespace frit::gpu
