#include "infer/sampler/hamiltonian.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/interrupts.h"
#include "frit/cancellation.h"

namespace frit::infer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double energy_of(double log_density, double sum_of_squares) {
  const double energy = (sum_of_squares / 2) - log_density;
  return std::isfinite(energy) ? energy : kInfinity;
}

// The layout of `VectorKernels::triangular_product`.
template <class T>
Storage in_panels(const Rows& matrix) {
  const std::int64_t dimension = std::ssize(matrix);
  constexpr std::int64_t kLanes = kBlockBytes / sizeof(T);
  const std::int64_t size = padded_type(dtype_of<T>(), dimension).size();
  Storage panels = Storage::allocate(size * size * std::int64_t{sizeof(T)});
  std::memset(panels.data(), 0, panels.buffer->bytes());
  T* elements = reinterpret_cast<T*>(panels.data());
  for (std::int64_t row = 0; row < dimension; ++row) {
    for (std::int64_t column = 0; column < dimension; ++column) {
      elements[((((row / kLanes) * size) + column) * kLanes) + (row % kLanes)] =
          static_cast<T>(matrix[row][column]);
    }
  }
  return panels;
}

}  // namespace

Hamiltonian::Hamiltonian(const Target& target, const std::atomic<bool>& must_stop)
    : density_(target.density),
      noise_(target.noise),
      must_stop_(must_stop),
      kernels_(vector_kernels(target.model.dtype())),
      pool_(target.model.dtype(), target.model.dimension()),
      scales_(pool_.from_doubles(std::vector<double>(target.model.dimension(), 1))),
      product_(pool_.take()) {}

void Hamiltonian::set_metric(const Metric& metric) {
  const std::size_t rank = metric.directions.size();
  dense_.reset();
  low_rank_.reset();
  scales_ = pool_.from_doubles(rank == 0 ? metric.scales : Numbers(metric.scales.size(), 1));
  if (rank == 0) return;
  if (is_cheaper_dense(metric.scales.size(), rank)) {
    const auto arrange = pool_.dtype() == DType::Float32 ? in_panels<float> : in_panels<double>;
    const Rows factor = metric.triangular_factor();
    dense_ = {arrange(factor), arrange(transposed(factor))};
    return;
  }
  low_rank_ = {pool_.from_doubles(metric.scales)};
  for (std::size_t k = 0; k < rank; ++k) {
    low_rank_->directions.push_back(pool_.from_doubles(metric.directions[k]));
    low_rank_->stretches.push_back(std::sqrt(metric.variances[k]) - 1);
  }
}

void Hamiltonian::stretch(const std::byte* x, std::byte* out) const {
  for (std::size_t k = 0; k < low_rank_->directions.size(); ++k, x = out) {
    const std::byte* direction = low_rank_->directions[k].data();
    const double along = kernels_.inner(pool_.blocks(), direction, x);
    kernels_.add_scaled(pool_.blocks(), x, low_rank_->stretches[k] * along, direction, out);
  }
}

Hamiltonian::Evaluation Hamiltonian::evaluate(Location& location) {
  if (must_stop_.load(std::memory_order_relaxed) || should_stop()) throw Cancelled();
  const bool is_valid = density_.call(location.position.data());
  const std::byte* gradient = density_.result(0);
  const double log_density = pool_.number_after(gradient);
  location.log_density = is_valid ? log_density : -kInfinity;
  if (dense_) {
    kernels_.triangular_product(pool_.blocks(), dense_->upper.data(), false, gradient,
                                product_.data());
  } else if (low_rank_) {
    kernels_.multiply(pool_.blocks(), low_rank_->scales.data(), gradient, product_.data());
    stretch(product_.data(), product_.data());
  }
  return {log_density, is_valid, dense_ || low_rank_ ? product_.data() : gradient};
}

void Hamiltonian::throw_if_mistake(const Vector& position) const {
  const auto error = density_.error_at(position.data());
  if (!error || is_outside_domain(error->kind())) return;
  throw ModelMistake(*error, pool_.to_doubles(position.data()));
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
  const std::byte* momentum = state.momentum.data();
  state.energy =
      energy_of(state.location.log_density, kernels_.inner(pool_.blocks(), momentum, momentum));
  return state;
}

State Hamiltonian::step(const State& from, double step_size) {
  const std::int64_t blocks = pool_.blocks();
  const auto& [position, force, log_density] = from.location;
  State to{{pool_.take(), pool_.take()}, pool_.take()};
  std::byte* momentum = to.momentum.data();
  if (dense_ || low_rank_) {
    kernels_.add_scaled(blocks, from.momentum.data(), step_size / 2, force.data(), momentum);
    if (dense_) {
      kernels_.triangular_product(blocks, dense_->lower.data(), true, momentum, product_.data());
    } else {
      stretch(momentum, product_.data());
      kernels_.multiply(blocks, low_rank_->scales.data(), product_.data(), product_.data());
    }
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
