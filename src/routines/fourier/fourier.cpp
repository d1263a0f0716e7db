#include "routines/fourier/fourier.h"

#include "base/float_mode.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "blas/tasks.h"
#include "graph/sequences.h"
#include "routines/fourier/lane_group.h"
#include "routines/lines.h"

namespace frit::routines::fourier {
namespace {

using graph::Routine;

// A group of lines of this length still fits the core's own cache.
constexpr std::int64_t kLongestInLanes = 2048;
// Lines that lie side by side would each be read with a stride, which is worse than missing it.
constexpr std::int64_t kLongestSideBySide = 1 << 16;
// From here on, too few lines to fill the lanes are better folded.
constexpr std::int64_t kShortestFolded = 256;
constexpr std::int64_t kFewestForLanes = 4;
constexpr std::int64_t kTaskElements = 1 << 13;

template <class Float>
class Call {
 public:
  Call(const graph::Operation& operation, std::span<const StridedView> operands,
       std::span<std::byte* const> results)
      : routine_(operation.routine),
        axis_(axis_of(operation, operands[0].type.rank())),
        sources_{Lines(operands.front(), axis_), Lines(operands.back(), axis_)},
        targets_{reinterpret_cast<Float*>(results.front()),
                 reinterpret_cast<Float*>(results.back())},
        result_length_(operation.result_types()[0].shape[axis_]),
        result_stride_(sources_.real.result_stride),
        length_(routine_ == Routine::InverseRealFourier ? result_length_ : sources_.real.length),
        // A real line of even length is taken as half as many complex numbers.
        quarter_(routine_ != Routine::Fourier && length_ % 2 == 0
                     ? table_for<QuarterTurn<Float>>(length_)
                     : nullptr),
        inner_(quarter_ ? length_ / 2 : length_) {}

  void run() const {
    const std::int64_t count = sources_.real.count;
    const std::int64_t longest = count < kFewestForLanes            ? kShortestFolded - 1
                                 : result_stride_ < kFewestForLanes ? kLongestInLanes
                                                                    : kLongestSideBySide;
    if (inner_ > longest) {
      const auto plan = table_for<LongPlan<Float>>(inner_);
      const bool shares_lines = count >= 2 * num_threads();
      blas::run_tasks(count, shares_lines ? num_threads() : 1, [&](std::int64_t line) {
        if (!should_stop()) run_long(*plan, line, shares_lines ? 1 : num_threads());
      });
      return;
    }
    const auto plan = table_for<ShortPlan<Float>>(inner_);
    const std::int64_t per_task = round_up(1 + (kTaskElements / inner_), 16);
    const int bytes = count * sizeof(Float) <= 16 ? 16 : usable_vector_bytes();
    blas::run_tasks(divide_rounding_up(count, per_task), num_threads(), [&](std::int64_t task) {
      if (should_stop()) return;
      with_vectors(bytes, [&]<int kBytes> {
        LaneGroup<Float, kBytes> group(*plan);
        const std::int64_t end = std::min(count, (task + 1) * per_task);
        for (std::int64_t first = task * per_task; first < end; first += group.kLanes)
          run_short(group, first,
                    static_cast<int>(std::min<std::int64_t>(group.kLanes, end - first)));
      });
    });
  }

 private:
  // The complex line that is transformed, or the terms of an inverse real transform.
  Line<const Float> source(std::int64_t line) const {
    static constexpr Float kZero = 0;
    const auto part = [&](const Lines& lines) {
      return Strided<const Float>{reinterpret_cast<const Float*>(lines.start(line)), lines.stride};
    };
    const Strided<const Float> first = part(sources_.real);
    if (routine_ != Routine::RealFourier) return {first, part(sources_.imag)};
    if (!quarter_) return {first, {&kZero, 0}};
    return {{first.data, 2 * first.stride}, {&first[1], 2 * first.stride}};
  }

  Line<Float> target(std::int64_t line) const {
    const std::int64_t start =
        result_stride_ == 1
            ? line * result_length_
            : (line / result_stride_ * result_stride_ * result_length_) + (line % result_stride_);
    return {{targets_.real + start, result_stride_}, {targets_.imag + start, result_stride_}};
  }

  // Turns the terms into the line whose transform, with its parts swapped, is the inverse.
  template <class Get, class Put>
  void prepare_inverse(const Get& get, const Put& put) const {
    const auto put_swapped = [&](std::int64_t k, const decltype(get(0))& z) {
      put(k, z.swapped());
    };
    if (quarter_) return untangle<Float>(inner_, quarter_->roots, true, get, put_swapped);
    put_swapped(0, {get(0).real, decltype(get(0).real){}});
    for (std::int64_t k = 1; k <= length_ / 2; ++k) {
      const auto term = get(k);
      put_swapped(k, term);
      put_swapped(length_ - k, term.conjugate());
    }
  }

  template <class Group>
  void run_short(Group& group, std::int64_t first, int count) const {
    using Z = Group::Z;
    std::array<Line<const Float>, Group::kLanes> from{};
    std::array<Line<Float>, Group::kLanes> to{};
    for (int lane = 0; lane < count; ++lane) {
      from[lane] = source(first + lane);
      to[lane] = target(first + lane);
    }
    const bool is_inverse = routine_ == Routine::InverseRealFourier;
    for (const bool is_real : {true, false}) {
      const auto part = [&](int lane) { return is_real ? from[lane].real : from[lane].imag; };
      group.load(is_real ? &Z::real : &Z::imag, is_inverse ? sources_.real.length : inner_,
                 part(0).stride, count, [&](int lane) { return part(lane).data; });
    }
    const auto get = [&](std::int64_t k) -> Z { return group[k]; };
    const auto put = [&](std::int64_t k, const Z& z) { group[k] = z; };
    if (is_inverse) prepare_inverse(get, put);
    group.transform();
    if (is_inverse && quarter_) {
      return group.store_in_turn(inner_, result_stride_, count,
                                 [&](int lane) { return to[lane].real.data; });
    }
    if (quarter_) untangle<Float>(inner_, quarter_->roots, false, get, put);
    if (routine_ == Routine::RealFourier) group[0].imag = typename Group::Vector{};
    for (const bool is_real : {true, false}) {
      if (is_real && is_inverse) continue;
      group.store(is_real ? &Z::real : &Z::imag, result_length_, result_stride_, count,
                  [&](int lane) { return is_real ? to[lane].real.data : to[lane].imag.data; });
    }
  }

  void run_long(const LongPlan<Float>& plan, std::int64_t line, int threads) const {
    using Z = Complex<Float>;
    const Line<const Float> from = source(line);
    const Line<Float> to = target(line);
    if (routine_ == Routine::Fourier) return plan.run(from, to, threads);
    const auto reader = [](const auto& z) {
      return [&z](std::int64_t k) { return Z{z.real[k], z.imag[k]}; };
    };
    const auto writer = [](const Line<Float>& z) {
      return [&z](std::int64_t k, const Z& value) {
        z.real[k] = value.real;
        z.imag[k] = value.imag;
      };
    };
    if (routine_ == Routine::RealFourier && quarter_) {
      plan.run(from, to, threads);
      return untangle<Float>(inner_, quarter_->roots, false, reader(to), writer(to));
    }
    const blas::Scratch<Float> memory(2 * inner_);
    const Line<Float> work{{memory.data(), 1}, {memory.data() + inner_, 1}};
    if (routine_ == Routine::RealFourier) {
      plan.run(from, work, threads);
      work.imag[0] = 0;
      for (std::int64_t k = 0; k < result_length_; ++k) writer(to)(k, reader(work)(k));
      return;
    }
    prepare_inverse(reader(from), writer(work));
    const Line<Float> pairs{{&to.real[1], 2 * result_stride_}, {to.real.data, 2 * result_stride_}};
    plan.run({{work.real.data, 1}, {work.imag.data, 1}},
             quarter_ ? pairs : Line<Float>{work.real, to.real}, threads);
  }

  Routine routine_;
  int axis_;
  Complex<Lines> sources_;
  Complex<Float*> targets_;
  std::int64_t result_length_;
  std::int64_t result_stride_;
  std::int64_t length_;
  std::shared_ptr<const QuarterTurn<Float>> quarter_;
  // The length of the complex transform.
  std::int64_t inner_;
};

}  // namespace

void run(const graph::Operation& operation, std::span<const StridedView> operands,
         std::span<std::byte* const> results) {
  if (operands[0].type.size() == 0) return;
  const StandardFloatMode mode;
  if (operands[0].type.dtype == DType::Float32) {
    Call<float>(operation, operands, results).run();
  } else {
    Call<double>(operation, operands, results).run();
  }
  raise_if_interrupted();
}

}  // namespace frit::routines::fourier
