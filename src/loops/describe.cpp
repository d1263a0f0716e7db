#include <algorithm>
#include <map>

#include "base/text.h"
#include "loops/plan.h"
#include "loops/queries.h"

namespace frit::compiler {
namespace {

constexpr double kMaxCount = 4e18;

std::int64_t product(std::int64_t left, std::int64_t right) {
  return static_cast<std::int64_t>(
      std::min(static_cast<double>(left) * static_cast<double>(right), kMaxCount));
}

class Describer {
 public:
  explicit Describer(const Plan& plan) : plan_(plan) {}

  Report run() && {
    add_steps(plan_.steps(), 1);
    close_kernel();
    for (const KernelReport& kernel : report_.kernels) {
      report_.launches += kernel.launches;
      report_.bytes_moved += product(kernel.launches, kernel.bytes_read + kernel.bytes_written);
    }
    for (BufferId buffer = plan_.input_count; buffer < std::ssize(plan_.buffers); ++buffer) {
      if (std::ranges::count(plan_.outputs, buffer) > 0) continue;
      report_.temporary_bytes += plan_.buffers[buffer].bytes;
    }
    report_.loops = plan_.loops;
    report_.kernel_ir = to_string(plan_.control, titles_);
    report_.graph = to_string(*plan_.program);
    return std::move(report_);
  }

 private:
  // The bytes that a launch touches in each buffer, counted once however often it does.
  using Traffic = std::map<BufferId, double>;

  std::int64_t total(Traffic& traffic) const {
    double bytes = 0;
    for (const auto& [buffer, touched] : std::exchange(traffic, {})) {
      bytes += std::min(touched, static_cast<double>(plan_.buffers[buffer].bytes));
    }
    return static_cast<std::int64_t>(bytes);
  }

  void close_kernel() {
    if (report_.kernels.empty()) return;
    KernelReport& kernel = report_.kernels.back();
    kernel.bytes_read = total(reads_);
    kernel.bytes_written = total(writes_);
    constexpr std::size_t kShownParts = 4;
    const std::size_t hidden = parts_.size() - std::min(parts_.size(), kShownParts);
    parts_.resize(parts_.size() - hidden);
    kernel.description = join(std::exchange(parts_, {}), "; ");
    if (hidden > 0) append(kernel.description, "; and ", hidden, " more");
  }

  void open_kernel(loops::Id step, std::int64_t launches) {
    close_kernel();
    titles_[step] = concat("kernel ", report_.kernels.size(), ':');
    report_.kernels.push_back({.launches = launches});
  }

  void count_traffic(const loops::Nest& nest, const loops::Block& block, double runs) {
    for (const loops::Id id : block.statements) {
      const loops::Statement& statement = nest[id];
      const double bytes = runs * item_size(statement.dtype);
      if (statement.kind == loops::Kind::Load) reads_[statement.buffer] += bytes;
      if (statement.kind == loops::Kind::Store) writes_[statement.buffer] += bytes;
      if (has_body(statement.kind)) count_traffic(nest, nest.body(id), runs * nest.trips(id));
    }
    // What a run allocates stays on chip.
    for (const loops::Id id : block.statements) {
      if (nest[id].kind != loops::Kind::Alloc) continue;
      reads_.erase(nest[id].buffer);
      writes_.erase(nest[id].buffer);
    }
  }

  void add_kernel(loops::Id step, std::int64_t runs) {
    const Kernel& kernel = *plan_.kernel(step);
    if (parts_.empty() || parts_.back() != kernel.description) parts_.push_back(kernel.description);
    const std::int64_t launches = std::max<std::int64_t>(report_.kernels.back().launches, 1);
    count_traffic(kernel.nest, kernel.nest.blocks[0],
                  static_cast<double>(runs) / static_cast<double>(launches));
    titles_[step] =
        concat(kernel.is_parallel ? "parallel" : "serial", kernel.passes.empty() ? "" : ", after ",
               kernel.passes, '\n', to_string(kernel.nest));
    titles_[step].pop_back();
  }

  void add_call(loops::Id step, std::int64_t runs) {
    const LibraryCall& call = plan_.calls[plan_.control[step].number];
    open_kernel(step, runs);
    parts_ = {
        concat(name(call.operation.routine), " to ", join(call.operation.result_types(), ", "))};
    append(titles_[step], '\n', parts_[0]);
    for (const auto& operand : call.operands)
      reads_[operand.buffer] += static_cast<double>(operand.type.bytes());
    for (const BufferId result : call.results) writes_[result] = kMaxCount;
  }

  void add_steps(Steps steps, std::int64_t runs) {
    for (const loops::Id step : steps) {
      const loops::Kind kind = plan_.kind(step);
      if (kind == loops::Kind::Launch) open_kernel(step, runs);
      if (kind == loops::Kind::Kernel) add_kernel(step, runs);
      if (kind == loops::Kind::Call) add_call(step, runs);
      if (has_body(kind))
        add_steps(plan_.body(step), product(runs, known_trips(plan_.control, step).value_or(1)));
    }
  }

  const Plan& plan_;
  Report report_;
  Traffic reads_;
  Traffic writes_;
  std::vector<std::string> parts_;
  std::map<loops::Id, std::string> titles_;
};

}  // namespace

Report describe(const Plan& plan) { return Describer(plan).run(); }

}  // namespace frit::compiler
