#include "backends/gpu/kernels/kernel_writer.h"

#include <algorithm>
#include <sstream>

#include "backends/gpu/source/atomics.h"
#include "base/shape_math.h"
#include "device/source_notes.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {
namespace {

// The other parameters are left for buffers.
constexpr int kParametersPerCount = 4;
// Enough for the widest access.
constexpr std::int64_t kPackAlignment = 16;

std::string fill_in(std::string line, const Blanks& blanks) {
  for (std::size_t at = 0; (at = line.find('$', at)) != std::string::npos;) {
    const std::size_t end =
        std::min(line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1), line.size());
    const std::string& text = blanks.at(line.substr(at + 1, end - at - 1));
    line.replace(at, end - at + (text.empty() ? 1 : 0), text);
  }
  return line;
}

}  // namespace

KernelWriter::KernelWriter(const Destination& destination, int threads)
    : module_(destination.module), device_plan_(destination.device_plan), threads_(threads) {
  if (destination.gate != kNoBuffer) {
    const Value stopped_at = load(home(destination.gate, false), DType::Int64, "0");
    code_.line("if (", stopped_at, " != ", arithmetic().constant(DType::Int64, kOpenGate),
               ") return;");
  }
  if (destination.runs_in_strips) strips_ = std::make_unique<StripWriter>(*this);
}

void KernelWriter::write(std::string_view text, Blanks blanks) {
  blanks["threads"] = concat(threads_);
  blanks["unroll"] = module_.settings().unrolls ? "#pragma unroll" : only_if(false);
  blanks["barrier"] = module_.spelling().shared_barrier;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with(" $barrier")) note_barrier_in_loop();
    line = fill_in(std::move(line), blanks);
    if (!line.empty() && line[line.find_first_not_of(' ')] != '/') code_.line(line);
  }
}

std::string KernelWriter::name_of(BufferId buffer) const {
  const auto given = names_.find(buffer);
  return given == names_.end() ? concat('b', buffer) : given->second;
}

Place KernelWriter::home(BufferId buffer, bool is_written) {
  homes_[buffer] |= is_written;
  device_plan_.buffers[buffer].needs_memory = true;
  return {Space::Global, {name_of(buffer), device_plan_.buffers[buffer].dtype}};
}

Place KernelWriter::place(BufferId buffer, bool is_written) {
  if (const auto moved = places_.find(buffer); moved != places_.end()) return moved->second;
  Place own = home(buffer, is_written);
  if (!device_plan_.buffers[buffer].may_be_literal) return own;
  return {Space::Register, {concat(own.name, "_value"), own.name.dtype}};
}

std::string KernelWriter::pointer_type(Space space, DType dtype) const {
  const Spelling& spelling = module_.spelling();
  return concat(space == Space::Shared ? spelling.shared_pointer : spelling.global_pointer,
                memory_type(dtype), '*');
}

std::string KernelWriter::pointer(const Place& place, DType dtype) const {
  if (place.name.dtype == dtype) return place.name.text;
  return concat("((", pointer_type(place.space, dtype), ')', place.name, ')');
}

std::string KernelWriter::element(const Place& place, DType dtype,
                                  std::string_view position) const {
  if (place.space == Space::Register) return place.name.text;
  return concat(pointer(place, dtype), '[', position, ']');
}

Value KernelWriter::load(const Place& place, DType dtype, std::string_view position) {
  return code_.define(dtype, element(place, dtype, position));
}

void KernelWriter::store(const Place& place, std::string_view position, const Value& value) {
  code_.assign({element(place, value.dtype, position)}, value);
}

void KernelWriter::combine_atomically(const Place& place, std::string_view position,
                                      graph::Combine combine, const Value& value) {
  code_.line(atomic_function(module_, combine, value.dtype, place.space == Space::Shared), '(',
             pointer(place, value.dtype), ", ", position, ", ", value, ");");
}

void KernelWriter::for_each_position(std::int64_t count, FunctionRef<void(const Value&)> body) {
  if (count == 1) return code_.when("thread == 0", [&] { body({"0"}); });
  code_.count(index_dtype(count), "thread", concat(count), concat(threads_), body);
}

Place KernelWriter::shared_array(std::int64_t bytes) {
  const Value name{code_.fresh_name("shared"), DType::UInt64};
  declare_shared(name.text, name.dtype, std::max<std::int64_t>(divide_rounding_up(bytes, 8), 1));
  return {Space::Shared, name};
}

void KernelWriter::declare_shared(std::string_view name, DType dtype, std::int64_t count) {
  prologue_.line(module_.spelling().shared_array, memory_type(dtype), ' ', name, '[', count, "];");
}

Place KernelWriter::fold_row(int row) {
  fold_rows_ = std::max(fold_rows_, row + 1);
  return {Space::Shared, {concat("(folds + ", row * threads_, ')'), DType::UInt64}};
}

Value KernelWriter::count(std::int64_t value, DType dtype) {
  const Bits bits = encode(dtype, value);
  const bool has_room =
      std::ssize(parameters_) < module_.settings().max_parameters / kParametersPerCount;
  if (is_in_loop() || !has_room) return arithmetic().constant(dtype, bits);
  Value name{code_.fresh_name("count"), dtype};
  declarations_.push_back(concat(value_type(dtype), ' ', name));
  parameters_.push_back({.kind = Parameter::Kind::Number, .bits = bits, .bytes = item_size(dtype)});
  return name;
}

void KernelWriter::loop(std::string_view head, Code::Body body) {
  ++loop_depth_;
  code_.block(head, body);
  --loop_depth_;
}

void KernelWriter::unroll(std::optional<int> times) {
  if (module_.settings().unrolls) code_.line("#pragma unroll", times ? concat(' ', *times) : "");
}

void KernelWriter::note_barrier_in_loop() {
  if (!module_.is_cuda())
    module_.require("barrier in loop", [] { return std::string(device::kBarrierInLoopLine); });
}

void KernelWriter::barrier(Space space) {
  if (threads_ == 1) return;
  const Spelling& spelling = module_.spelling();
  if (is_in_loop()) note_barrier_in_loop();
  code_.line(space == Space::Shared ? spelling.shared_barrier : spelling.barrier);
}

bool KernelWriter::may_change(BufferId buffer) const {
  return std::ranges::any_of(homes_, [&](const auto& home) {
    return home.second && device_plan_.owner(home.first) == device_plan_.owner(buffer);
  });
}

void KernelWriter::pass_buffer(Launch& launch, BufferId buffer, bool is_packed) {
  const ScheduledBuffer passed = device_plan_.buffers[buffer];
  const bool is_written = homes_.at(buffer);
  const std::string name = name_of(buffer);
  const std::string type =
      concat(is_written ? "" : "const ", pointer_type(Space::Global, passed.dtype));
  std::string element = concat('*', name);
  if (is_packed) {
    std::int64_t& bytes = device_plan_.buffers[launch.pack].bytes;
    launch.packed.push_back({buffer, bytes, is_written});
    prologue_.line(type, ' ', name, " = (", type, ")(b", launch.pack, " + ", bytes, ");");
    bytes += round_up(passed.bytes, kPackAlignment);
  } else {
    declarations_.push_back(
        concat(type, ' ', may_change(buffer) ? "" : module_.spelling().unaliased, name));
    parameters_.push_back({.buffer = buffer});
    if (passed.may_be_literal) {
      declarations_.push_back(concat(memory_type(passed.dtype), ' ', name, "_literal"));
      parameters_.push_back(
          {.kind = Parameter::Kind::Literal, .buffer = buffer, .bytes = item_size(passed.dtype)});
      element = concat(name, " ? *", name, " : ", name, "_literal");
    }
  }
  if (passed.may_be_literal)
    prologue_.line("const ", value_type(passed.dtype), ' ', name, "_value = ", element, ';');
}

void KernelWriter::pass_buffers(Launch& launch) {
  const auto parameters_of = [&](BufferId id) {
    return device_plan_.buffers[id].may_be_literal ? 2 : 1;
  };
  std::vector<BufferId> buffers;
  std::int64_t excess = std::ssize(parameters_) - module_.settings().max_parameters;
  for (const auto& [buffer, is_written] : homes_) {
    buffers.push_back(buffer);
    excess += parameters_of(buffer);
    launch.may_overwrite_input |= is_written && device_plan_.owner(buffer) != buffer;
  }
  std::ranges::sort(buffers, {}, [&](BufferId id) { return name_of(id); });
  if (excess > 0) {
    launch.pack = device_plan_.add_buffer(DType::UInt8, 0);
    home(launch.pack, true);
    pass_buffer(launch, launch.pack, false);
    ++excess;
    std::ranges::stable_sort(buffers, {},
                             [&](BufferId id) { return device_plan_.buffers[id].bytes; });
  }
  for (const BufferId buffer : buffers) {
    pass_buffer(launch, buffer, excess > 0);
    excess -= parameters_of(buffer);
  }
}

Launch KernelWriter::finish(std::optional<std::int64_t> blocks) {
  const Spelling& spelling = module_.spelling();
  Launch launch{.blocks = blocks.value_or(1), .threads = threads_};
  if (fold_rows_ > 0) declare_shared("folds", DType::UInt64, std::int64_t{fold_rows_} * threads_);
  // The mask tells the compiler the index's range.
  prologue_.line("const i32 thread = ", spelling.thread, " & ", threads_ - 1,
                 ", block = ", spelling.block, ", blocks = ", spelling.blocks, ';');
  if (strips_) strips_->finish(launch);
  pass_buffers(launch);
  launch.parameters = std::move(parameters_);
  launch.kernel = module_.add_kernel(
      concat(spelling.kernel_before, threads_, blocks ? "" : spelling.alone, spelling.kernel_after),
      concat('(', join(declarations_, ", "), ") {\n", prologue_.text(), code_.text(), "}\n"));
  return launch;
}

}  // namespace frit::gpu
