#include "backends/gpu/kernels/block_memory.h"

#include <algorithm>

#include "base/shape_math.h"
#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {
namespace {

using namespace compiler;

// Each block's own memory starts on a cache line.
constexpr std::int64_t kLineBytes = 128;

std::vector<BufferId> among(const std::vector<BufferId>& buffers,
                            const std::set<BufferId>& wanted) {
  std::vector<BufferId> found = buffers;
  std::erase_if(found, [&](BufferId buffer) { return !wanted.contains(buffer); });
  return found;
}

}  // namespace

BlockMemory::BlockMemory(KernelWriter& kernel, const Plan& plan, Steps steps, Liveness liveness)
    : kernel_(kernel),
      liveness_(std::move(liveness)),
      is_map_(plan.kind(steps.back()) == Kind::Map) {
  find_families(plan, steps);
  if (is_map_) keep_own_only(private_buffers(plan, steps.back()));
  std::int64_t for_folds = 0;
  visit_statements(plan.control, steps, [&](Id step) {
    if (const Kernel* each = plan.kernel(step))
      for_folds = std::max(for_folds, fold_bytes(each->nest, kernel.threads()));
  });
  choose_spaces(kernel.module().settings().shared_bytes - for_folds);
}

void BlockMemory::find_families(const Plan& plan, Steps steps) {
  std::map<BufferId, std::size_t> family_of;
  visit_uses(plan, steps, [&](BufferId buffer, bool) {
    if (family_of.try_emplace(buffer, families_.size()).second) families_.push_back({{buffer}});
  });
  visit_statements(plan.control, steps, [&](Id step) {
    const loops::Statement& swap = plan.control[step];
    if (swap.kind != Kind::Swap) return;
    const std::size_t kept = family_of[swap.buffer];
    for (const BufferId member :
         std::exchange(families_[family_of[swap.other_buffer]].members, {})) {
      families_[kept].members.push_back(member);
      family_of[member] = kept;
    }
  });
  for (const Id& outer : steps) {
    visit_statements(plan.control, {&outer, 1}, [&](Id step) {
      const Kernel* each = plan.kernel(step);
      const bool has_maps = each != nullptr && !maps_of(each->nest).empty();
      visit_own_uses(plan, step, [&](BufferId buffer, bool is_written) {
        Family& family = families_[family_of[buffer]];
        family.is_written |= is_written;
        family.is_written_apart |= is_written && has_maps;
        family.is_used_in_loop |= step != outer;
      });
    });
  }
  std::erase_if(families_, [&](const Family& family) {
    return family.members.empty() ||
           kernel_.device_plan().buffers[family.members[0]].may_be_literal;
  });
}

// What the runs share stays where it is, and the rest holds nothing before or after them.
void BlockMemory::keep_own_only(std::span<const BufferId> own) {
  std::erase_if(families_, [&](const Family& family) {
    return std::ranges::count(own, family.members[0]) == 0;
  });
  liveness_ = {};
}

std::int64_t BlockMemory::bytes_of(const Family& family, std::int64_t alignment) const {
  const std::int64_t bytes = kernel_.device_plan().buffers[family.members[0]].bytes;
  return std::ssize(family.members) * round_up(std::max<std::int64_t>(bytes, 1), alignment);
}

bool BlockMemory::has_own_memory(const Family& family) const {
  return is_map_ && (family.space == Space::Global || kernel_.strips() != nullptr);
}

Place BlockMemory::home(BufferId buffer, bool is_written) {
  return is_map_ ? own_memory_.at(buffer) : kernel_.home(buffer, is_written);
}

std::int64_t BlockMemory::own_bytes() const {
  std::int64_t bytes = 0;
  for (const Family& family : families_) {
    if (has_own_memory(family)) bytes += bytes_of(family, kLineBytes);
  }
  return bytes;
}

// What is written gains most, since the cache holds what is only read.
void BlockMemory::choose_spaces(std::int64_t shared_bytes) {
  const auto& buffers = kernel_.device_plan().buffers;
  std::ranges::stable_sort(families_, {}, [&](const Family& family) {
    return std::pair(!family.is_written, bytes_of(family, sizeof(Bits)));
  });
  for (Family& family : families_) {
    const bool is_private = among(family.members, liveness_.before).empty() &&
                            among(family.members, liveness_.after).empty();
    if (buffers[family.members[0]].is_one_element() && !family.is_written_apart) {
      family.space = Space::Register;
    } else if ((is_private || family.is_used_in_loop) &&
               bytes_of(family, sizeof(Bits)) <= shared_bytes) {
      family.space = Space::Shared;
      shared_bytes -= bytes_of(family, sizeof(Bits));
    }
  }
}

bool BlockMemory::is_moved(const Family& family) const {
  return family.space != Space::Global || family.members.size() > 1 || is_map_;
}

bool BlockMemory::is_saved(const Family& family) {
  return family.is_written && (family.space != Space::Global || family.members.size() > 1);
}

// The members of a family are reached through variables, which a swap exchanges.
Place BlockMemory::declare(const Family& family, BufferId buffer, std::int64_t blocks) {
  Code& code = kernel_.code();
  const ScheduledBuffer declared = kernel_.device_plan().buffers[buffer];
  if (has_own_memory(family)) {
    const std::int64_t stride = round_up(declared.bytes, kLineBytes);
    Place& own = own_memory_[buffer];
    own = kernel_.home(kernel_.device_plan().add_buffer(DType::UInt8, blocks * stride), true);
    own.name.text = concat('(', own.name, " + (i64)block * ", stride, ')');
  }
  if (family.space == Space::Register) {
    const Value initial = liveness_.before.contains(buffer)
                              ? kernel_.load(kernel_.home(buffer, false), declared.dtype, "0")
                              : kernel_.arithmetic().constant(declared.dtype, 0);
    return {Space::Register, code.variable("scalar", initial)};
  }
  const bool is_shared = family.space == Space::Shared;
  Place memory = is_shared ? kernel_.shared_array(declared.bytes) : home(buffer, true);
  if (is_shared && family.members.size() == 1) return memory;
  const Value variable{code.fresh_name("array"), DType::UInt8};
  code.line(kernel_.pointer_type(family.space, variable.dtype), ' ', variable, " = ",
            kernel_.pointer(memory, variable.dtype), ';');
  return {family.space, variable};
}

// All the loads of a position come before its stores, so a family can return to its own memory.
void BlockMemory::copy(std::span<const BufferId> buffers, bool is_outward) {
  if (buffers.empty()) return;
  const ScheduledBuffer first = kernel_.device_plan().buffers[buffers[0]];
  // A large buffer holds several types in turn. Nothing can be read beyond an input's end.
  const bool is_one_array = first.is_small() || buffers[0] < kernel_.device_plan().input_count;
  const DType word = is_one_array ? first.dtype : DType::UInt32;
  const auto side = [&](BufferId buffer, bool is_written) {
    return is_written == is_outward ? home(buffer, is_written) : kernel_.place(buffer, is_written);
  };
  kernel_.for_each_position(divide_rounding_up(first.bytes, item_size(word)), [&](const Value& at) {
    std::vector<Value> values;
    for (const BufferId buffer : buffers)
      values.push_back(kernel_.load(side(buffer, false), word, at.text));
    for (std::size_t i = 0; i < buffers.size(); ++i)
      kernel_.store(side(buffers[i], true), at.text, values[i]);
  });
}

void BlockMemory::move_in(std::int64_t blocks) {
  bool has_copied = false;
  for (const Family& family : families_) {
    if (!is_moved(family)) continue;
    for (const BufferId buffer : family.members)
      kernel_.move(buffer, declare(family, buffer, blocks));
    if (family.space != Space::Shared) continue;
    const std::vector<BufferId> live = among(family.members, liveness_.before);
    copy(live, /*is_outward=*/false);
    has_copied |= !live.empty();
  }
  const StripWriter* strips = kernel_.strips();
  if (strips != nullptr) kernel_.code().when(strips->is_resumed().text, [&] { restore(); });
  if (has_copied || strips != nullptr) kernel_.barrier();
}

// What was live before the kernel has come in already.
void BlockMemory::restore() {
  for (const Family& family : families_) {
    if (!is_saved(family) || family.space == Space::Global) continue;
    for (const BufferId buffer : family.members) {
      if (liveness_.before.contains(buffer)) continue;
      if (family.space == Space::Shared) {
        copy({&buffer, 1}, /*is_outward=*/false);
        continue;
      }
      const Value scalar = kernel_.place(buffer, true).name;
      kernel_.code().assign(scalar, kernel_.load(home(buffer, false), scalar.dtype, "0"));
    }
  }
}

void BlockMemory::move_out() {
  if (kernel_.strips() == nullptr) return copy_results_out(/*has_waited=*/false);
  kernel_.barrier();
  kernel_.code().when(StripWriter::is_running(), [&] { copy_results_out(/*has_waited=*/true); });
  kernel_.code().block("else", [&] {
    for (const Family& family : families_) {
      if (is_saved(family)) copy(family.members, /*is_outward=*/true);
    }
  });
}

void BlockMemory::copy_results_out(bool has_waited) {
  for (const Family& family : families_) {
    if (!is_moved(family) || !family.is_written) continue;
    const std::vector<BufferId> live = among(family.members, liveness_.after);
    const bool is_shared_with_others =
        family.space == Space::Register ? !among(live, liveness_.before).empty() : !live.empty();
    if (is_shared_with_others && !std::exchange(has_waited, true)) kernel_.barrier();
    copy(live, /*is_outward=*/true);
  }
}

}  // namespace frit::gpu
