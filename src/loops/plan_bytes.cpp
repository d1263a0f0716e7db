#include "loops/plan_bytes.h"

#include <cstring>

#include "base/fail.h"

namespace frit::compiler {
namespace {

// Writes values or reads them, so that one list of a type's fields serves both ways. The lists are
// structured bindings, which stop compiling when a field is added.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view& input) : input_(&input) {}

  std::string take() && { return std::move(output_); }

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

 private:
  template <class T>
    requires std::is_scalar_v<T>
  void transfer(T& value) {
    if (input_ == nullptr) {
      output_.append(reinterpret_cast<const char*>(&value), sizeof value);
      return;
    }
    ensure(input_->size() >= sizeof value, "a stored plan ends early");
    input_->copy(reinterpret_cast<char*>(&value), sizeof value);
    input_->remove_prefix(sizeof value);
  }

  template <std::ranges::range List>
  void transfer(List& list) {
    auto size = static_cast<std::uint32_t>(list.size());
    transfer(size);
    list.resize(size);
    for (auto& each : list) transfer(each);
  }

  template <class T>
  void transfer(std::optional<T>& value) {
    bool is_present = value.has_value();
    transfer(is_present);
    if (is_present) transfer(value ? *value : value.emplace());
  }

  void transfer(std::pair<BufferId, BufferId>& pair) { (*this)(pair.first, pair.second); }
  void transfer(Type& type) { (*this)(type.dtype, type.shape); }

  void transfer(GpuLimits& limits) {
    auto& [atomics, order, halves, units, threads, shared, parameters, launch, strip] = limits;
    (*this)(atomics, order, halves, units, threads, shared, parameters, launch, strip);
  }

  void transfer(Target& target) {
    auto& [workers, work, bytes, registers, fast_math, may_give_up, seed, gpu] = target;
    (*this)(workers, work, bytes, registers, fast_math, may_give_up, seed, gpu);
  }

  void transfer(loops::Statement& statement) {
    auto& [kind, dtype, scalar, joins_chunks, lanes, bits, number, polls, buffer, other_buffer,
           body, operands, coefficients, combines, range] = statement;
    (*this)(kind, dtype, scalar, joins_chunks, lanes, bits, number, polls, buffer, other_buffer,
            body, operands, coefficients, combines, range.low, range.high);
  }

  void transfer(loops::Block& block) {
    auto& [variables, statements, yields] = block;
    (*this)(variables, statements, yields);
  }

  void transfer(loops::Nest& nest) {
    auto& [statements, blocks, is_ordered, is_further_piece] = nest;
    (*this)(statements, blocks, is_ordered, is_further_piece);
  }

  void transfer(Kernel& kernel) {
    [[maybe_unused]] auto& [nest, is_parallel, continues_launch, copies, description, passes] =
        kernel;
    (*this)(nest, is_parallel, continues_launch, copies);
  }

  void transfer(PlannedBuffer& buffer) {
    auto& [bytes, dtype, may_reuse] = buffer;
    (*this)(bytes, dtype, may_reuse);
  }

  void transfer(LibraryCall::Operand& operand) {
    auto& [buffer, type, offset, strides] = operand;
    (*this)(buffer, type, offset, strides);
  }

  void transfer(graph::RoutineOptions& options) {
    auto& [side, is_lower, has_unit_diagonal, factors, axis, is_descending, combine, is_odd] =
        options;
    (*this)(side, is_lower, has_unit_diagonal, factors, axis, is_descending, combine, is_odd);
  }

  void transfer(LibraryCall& call) {
    auto& [operation, operands, results] = call;
    const bool is_known = input_ == nullptr;
    std::vector<Type> types = is_known ? operation.result_types() : std::vector<Type>();
    graph::RoutineOptions options = is_known ? operation.options() : graph::RoutineOptions();
    (*this)(operation.routine, types, options, operands, results);
    operation = graph::library_operation(operation.routine, std::move(types), options);
  }

  void transfer(Plan& plan) {
    [[maybe_unused]] auto& [buffers, input_count, control, kernels, calls, outputs, first_overwrite,
                            loops, reports, program] = plan;
    (*this)(buffers, input_count, control, kernels, calls, outputs, first_overwrite);
  }

  std::string_view* input_ = nullptr;
  std::string output_;
};

}  // namespace

std::string to_bytes(Target target) {
  Archive archive;
  archive(target);
  return std::move(archive).take();
}

std::string to_bytes(Plan plan) {
  Archive archive;
  archive(plan);
  return std::move(archive).take();
}

Plan take_plan(std::string_view& bytes) {
  Plan plan;
  Archive{bytes}(plan);
  return plan;
}

}  // namespace frit::compiler
