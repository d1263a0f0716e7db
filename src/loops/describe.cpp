#include <algorithm>
#include <map>

#include "base/text.h"
#include "loops/plan.h"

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
    add_steps(plan_.steps, 1, "");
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

  void open_kernel(std::int64_t launches, const std::string& indent) {
    close_kernel();
    append(report_.kernel_ir, indent, "kernel ", report_.kernels.size(), ":\n");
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
  }

  void add(const NestStep& step, std::int64_t runs, const std::string& indent) {
    if (step.starts_launch) open_kernel(runs, indent);
    if (parts_.empty() || parts_.back() != step.description) parts_.push_back(step.description);
    const std::int64_t launches = std::max<std::int64_t>(report_.kernels.back().launches, 1);
    count_traffic(step.nest, step.nest.blocks[0],
                  static_cast<double>(runs) / static_cast<double>(launches));
    append(report_.kernel_ir, indent, step.is_parallel ? "  parallel\n" : "  serial\n",
           to_string(step.nest, indent + "    "));
  }

  void add(const LibraryStep& step, std::int64_t runs, const std::string& indent) {
    open_kernel(runs, indent);
    parts_ = {
        concat(name(step.operation.routine), " to ", join(step.operation.result_types(), ", "))};
    append(report_.kernel_ir, indent, "  ", parts_[0], '\n');
    for (const auto& operand : step.operands)
      reads_[operand.buffer] += static_cast<double>(operand.type.bytes());
    for (const BufferId result : step.results) writes_[result] = kMaxCount;
  }

  void add(const SwapStep& step, std::int64_t /*runs*/, const std::string& indent) {
    append(report_.kernel_ir, indent, "  swap b", step.first, ", b", step.second, '\n');
  }

  void add(const RepeatStep& step, std::int64_t runs, const std::string& indent) {
    if (step.starts_launch) open_kernel(runs, indent);
    append(report_.kernel_ir, indent, "  repeat with counter b", step.counter, '\n');
    add_steps(step.body, product(runs, step.known_trips()), indent + "    ");
  }

  void add_steps(const std::vector<Step>& steps, std::int64_t runs, const std::string& indent) {
    for (const Step& step : steps)
      std::visit([&](const auto& each) { add(each, runs, indent); }, step);
  }

  const Plan& plan_;
  Report report_;
  Traffic reads_;
  Traffic writes_;
  std::vector<std::string> parts_;
};

}  // namespace

std::int64_t RepeatStep::known_trips() const {
  if (lower.buffer != kNoBuffer || upper.buffer != kNoBuffer || flag != kNoBuffer) return 1;
  return upper.constant - lower.constant;
}

Report describe(const Plan& plan) { return Describer(plan).run(); }

}  // namespace frit::compiler
