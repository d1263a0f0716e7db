#include "infer/sampler/hamiltonian.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/interrupts.h"
#include "frit/cancellation.h"

namespace frit::infer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A step that gains this much is accepted once in 10^8 tries.
constexpr double kEnergyOutOfReach = 18;

double energy_of(double log_density, double sum_of_squares) {
  const double energy = (sum_of_squares / 2) - log_density;
  return std::isfinite(energy) ? energy : kInfinity;
}

// The layout of `VectorKernels::triangular_product`.
template <class T>
Storage in_panels(std::span<const double> matrix, std::int64_t dimension, bool transposes) {
  constexpr std::int64_t kLanes = kBlockBytes / sizeof(T);
  const std::int64_t size = padded_type(dtype_of<T>(), dimension).size();
  Storage panels = Storage::allocate(size * size * std::int64_t{sizeof(T)});
  std::memset(panels.data(), 0, panels.buffer->bytes());
  T* elements = reinterpret_cast<T*>(panels.data());
  for (std::int64_t row = 0; row < dimension; ++row) {
    for (std::int64_t column = 0; column < dimension; ++column) {
      elements[((((row / kLanes) * size) + column) * kLanes) + (row % kLanes)] = static_cast<T>(
          matrix[transposes ? (column * dimension) + row : (row * dimension) + column]);
    }
  }
  return panels;
}

}  // namespace

Hamiltonian::Hamiltonian(const Target& target, const std::atomic<bool>& must_stop)
    : density_(target.density),
      noise_(target.noise),
      must_stop_(must_stop),
      kernels_(vector_kernels(target.dtype)),
      pool_(target.dtype, target.dimension),
      scales_(pool_.from_doubles(std::vector<double>(target.dimension, 1))),
      product_(pool_.take()) {}

void Hamiltonian::set_diagonal(std::span<const double> scales) {
  scales_ = pool_.from_doubles(scales);
}

void Hamiltonian::set_dense(std::span<const double> factor) {
  const auto arrange = pool_.dtype() == DType::Float32 ? in_panels<float> : in_panels<double>;
  dense_ = {arrange(factor, pool_.dimension(), false), arrange(factor, pool_.dimension(), true)};
}

Hamiltonian::Evaluation Hamiltonian::evaluate(Location& location) {
  if (must_stop_.load(std::memory_order_relaxed) || should_stop()) throw Cancelled();
  const bool is_valid = density_.call(location.position.data());
  const std::byte* value = density_.result(0);
  const double log_density = pool_.dtype() == DType::Float32
                                 ? *reinterpret_cast<const float*>(value)
                                 : *reinterpret_cast<const double*>(value);
  location.log_density = is_valid ? log_density : -kInfinity;
  if (!dense_) return {log_density, is_valid, density_.result(1)};
  kernels_.triangular_product(pool_.blocks(), dense_->upper.data(), false, density_.result(1),
                              product_.data());
  return {log_density, is_valid, product_.data()};
}

void Hamiltonian::throw_if_mistake(const Vector& position) const {
  const auto error = density_.error_at(position.data());
  // These two say that the position is outside the model's domain, where its density is 0.
  if (!error || error->kind() == ErrorKind::Value || error->kind() == ErrorKind::LinearAlgebra)
    return;
  throw ModelMistake(*error, pool_.to_doubles(position));
}

Location Hamiltonian::locate(Vector position) {
  Location location{std::move(position), pool_.take()};
  kernels_.multiply(pool_.blocks(), scales_.data(), evaluate(location).gradient,
                    location.force.data());
  return location;
}

State Hamiltonian::launch(Location location, RandomStream& random) {
  noise_.call(random.words().data());
  State state{std::move(location), pool_.copy_of(noise_.result(0))};
  state.energy = energy_of(state.location.log_density,
                           kernels_.sum_of_squares(pool_.blocks(), state.momentum.data()));
  return state;
}

State Hamiltonian::step(const State& from, double step_size) {
  const std::int64_t blocks = pool_.blocks();
  const auto& [position, force, log_density] = from.location;
  State to{{pool_.take(), pool_.take()}, pool_.take()};
  std::byte* momentum = to.momentum.data();
  if (dense_) {
    kernels_.add_scaled(blocks, from.momentum.data(), step_size / 2, force.data(), momentum);
    kernels_.triangular_product(blocks, dense_->lower.data(), true, momentum, product_.data());
    kernels_.add_scaled(blocks, position.data(), step_size, product_.data(),
                        to.location.position.data());
  } else {
    kernels_.kick_and_drift(blocks, step_size, scales_.data(), force.data(), from.momentum.data(),
                            position.data(), momentum, to.location.position.data());
  }
  const Evaluation found = evaluate(to.location);
  const double squares = kernels_.kick(blocks, step_size, scales_.data(), found.gradient,
                                       to.location.force.data(), momentum);
  to.energy = energy_of(to.location.log_density, squares);
  if (!found.is_valid && is_watching_ &&
      energy_of(found.log_density, squares) < from.energy + kEnergyOutOfReach) {
    throw_if_mistake(to.location.position);
  }
  return to;
}

}  // namespace frit::infer
