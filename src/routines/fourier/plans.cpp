#include "routines/fourier/plans.h"

#include <cmath>

#include "base/shape_math.h"
#include "blas/tasks.h"
#include "routines/fourier/lane_group.h"

namespace frit::routines::fourier {
namespace {

constexpr std::int64_t kMostLanes = 16;
// This many elements, some 30 us, are worth a task.
constexpr std::int64_t kTaskElements = 1 << 13;
// A fold with fewer rows leaves most lanes empty, and costs more than a convolution.
constexpr std::int64_t kFewestRows = 4;

bool has_large_factor(std::int64_t length) { return length > 1 && radices_of(length).empty(); }

// The greatest divisor up to the square root.
std::int64_t row_count(std::int64_t length) {
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % rows != 0) --rows;
  return rows;
}

// Runs `work(group, first, count)` on all of `lines` short lines.
template <class Float, class Work>
void in_groups(const ShortPlan<Float>& plan, std::int64_t lines, int threads, const Work& work) {
  const std::int64_t per_task = round_up(1 + (kTaskElements / plan.length), kMostLanes);
  blas::run_tasks(divide_rounding_up(lines, per_task), threads, [&](std::int64_t task) {
    with_vectors(usable_vector_bytes(), [&]<int kBytes> {
      LaneGroup<Float, kBytes> group(plan);
      const std::int64_t end = std::min(lines, (task + 1) * per_task);
      for (std::int64_t first = task * per_task; first < end; first += group.kLanes)
        work(group, first, static_cast<int>(std::min<std::int64_t>(group.kLanes, end - first)));
    });
  });
}

}  // namespace

template <class Float>
Chirp<Float>::Chirp(std::int64_t length)
    : factors(length), spectrum(smooth_length((2 * length) - 1)) {
  const Roots roots(2 * length);
  const std::int64_t padded = std::ssize(spectrum);
  for (std::int64_t k = 0, square = 0; k < length;
       square = (square + (2 * k++) + 1) % (2 * length)) {
    factors[k] = roots.at<Float>(square);
    spectrum[k] = spectrum[(padded - k) % padded] =
        factors[k].conjugate().scaled(1 / static_cast<Float>(padded));
  }
  Complex<Float>& first = spectrum[0];
  table_for<LongPlan<Float>>(padded)->run({{&first.real, 2}, {&first.imag, 2}},
                                          {{&first.real, 2}, {&first.imag, 2}}, num_threads());
}

template <class Float>
ShortPlan<Float>::ShortPlan(std::int64_t length)
    : length(length), chirp(has_large_factor(length) ? table_for<Chirp<Float>>(length) : nullptr) {
  const std::int64_t padded = chirp ? std::ssize(chirp->spectrum) : length;
  radices = radices_of(padded);
  roots = Roots(padded).first<Float>(padded);
}

template <class Float>
LongPlan<Float>::LongPlan(std::int64_t length) {
  if (has_large_factor(length) && row_count(length) < kFewestRows) {
    chirp_ = table_for<Chirp<Float>>(length);
    length = std::ssize(chirp_->spectrum);
  }
  const std::int64_t rows = row_count(length);
  columns_ = table_for<ShortPlan<Float>>(rows);
  rows_ = table_for<ShortPlan<Float>>(length / rows);
  roots_.emplace(length);
  for (std::int64_t at = 0; at < rows * kMostLanes; ++at) {
    const auto [real, imag] = roots_->at<Float>(at / kMostLanes * (at % kMostLanes) % length);
    neighbours_.real.push_back(real);
    neighbours_.imag.push_back(imag);
  }
}

template <class Float>
void LongPlan<Float>::run(const Line<const Float>& source, const Line<Float>& target,
                          int threads) const {
  if (chirp_) return convolve(source, target, threads);
  run_folded(source, target, threads);
}

template <class Float>
void LongPlan<Float>::convolve(const Line<const Float>& source, const Line<Float>& target,
                               int threads) const {
  using Z = Complex<Float>;
  const std::int64_t length = std::ssize(chirp_->factors);
  const std::int64_t padded = std::ssize(chirp_->spectrum);
  const blas::Scratch<Float> memory(2 * padded);
  const Line<Float> work{{memory.data(), 1}, {memory.data() + padded, 1}};
  const Line<const Float> work_read{{work.real.data, 1}, {work.imag.data, 1}};
  const auto multiply = [&](const Line<const Float>& from, const std::vector<Z>& factors,
                            const Line<Float>& to) {
    const std::int64_t count = std::ssize(factors);
    parallel_for(divide_rounding_up(count, kTaskElements), threads, [&](std::int64_t task, int) {
      for (std::int64_t k = task * kTaskElements; k < std::min(count, (task + 1) * kTaskElements);
           ++k) {
        const Z product = Z{from.real[k], from.imag[k]} * factors[k];
        to.real[k] = product.real;
        to.imag[k] = product.imag;
      }
    });
  };
  multiply(source, chirp_->factors, work);
  for (Float* part : {work.real.data, work.imag.data}) std::fill(part + length, part + padded, 0);
  run_folded(work_read, work, threads);
  multiply(work_read, chirp_->spectrum, work);
  run_folded(work_read.swapped(), work.swapped(), threads);
  multiply(work_read, chirp_->factors, target);
}

template <class Float>
void LongPlan<Float>::run_folded(const Line<const Float>& source, const Line<Float>& target,
                                 int threads) const {
  const std::int64_t rows = columns_->length;
  const std::int64_t columns = rows_->length;
  // A pitch that is a power of two would put a whole column into one set of the cache.
  const std::int64_t pitch =
      rows < 8 * kMostLanes ? rows : round_up(rows, 2 * kMostLanes) + kMostLanes;
  const blas::Scratch<Float> memory(2 * pitch * columns);
  const Complex<Float*> middle{memory.data(), memory.data() + (pitch * columns)};
  in_groups(
      *columns_, columns, threads, [&]<class Group>(Group& group, std::int64_t first, int count) {
        using Z = Group::Z;
        for (const auto& [part, line] : {std::pair(&Z::real, source.real), {&Z::imag, source.imag}})
          group.load(part, rows, columns * line.stride, count,
                     [&](int lane) { return &line[first + lane]; });
        group.transform();
        const std::int64_t within = first % kMostLanes;
        for (std::int64_t k = 1; k < rows; ++k) {
          const std::int64_t at = (k * kMostLanes) + within;
          const Z near{Group::Vector::load(&neighbours_.real[at]),
                       Group::Vector::load(&neighbours_.imag[at])};
          group[k] = group[k] * (near * roots_->at<Float>(k * (first - within)));
        }
        for (const auto& [part, start] :
             {std::pair(&Z::real, middle.real), {&Z::imag, middle.imag}})
          group.store(part, rows, 1, count,
                      [&](int lane) { return start + ((first + lane) * pitch); });
      });
  in_groups(*rows_, rows, threads, [&]<class Group>(Group& group, std::int64_t first, int count) {
    using Z = Group::Z;
    for (const auto& [part, start] : {std::pair(&Z::real, middle.real), {&Z::imag, middle.imag}})
      group.load(part, columns, pitch, count, [&](int lane) { return start + first + lane; });
    group.transform();
    for (const auto& [part, line] : {std::pair(&Z::real, target.real), {&Z::imag, target.imag}})
      group.store(part, columns, rows * line.stride, count,
                  [&](int lane) { return &line[first + lane]; });
  });
}

template struct ShortPlan<float>;
template struct ShortPlan<double>;
template class LongPlan<float>;
template class LongPlan<double>;

}  // namespace frit::routines::fourier
