#include "infer/numerics/vector_kernels.h"

#include <array>

#include "frit/runtime.h"
#include "infer/numerics/vectors.h"

namespace frit::infer {
namespace {

using In = VectorKernels::In;
using Out = VectorKernels::Out;

// The kernels for numbers of type T in registers of kBytes. They are inlined into functions that
// may use such registers, and never pass one by value, which would depend on the instruction set.
template <class T, int kBytes>
struct Kernels {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes from an alias in a template.
  typedef T Register __attribute__((vector_size(kBytes), aligned(alignof(T)), may_alias));
  static constexpr int kParts = kBlockBytes / kBytes;
  static constexpr int kLanes = kBlockBytes / sizeof(T);

  [[gnu::always_inline]] static const Register& at(In vector, std::int64_t index) {
    return reinterpret_cast<const Register*>(vector)[index];
  }
  [[gnu::always_inline]] static Register& at(Out vector, std::int64_t index) {
    return reinterpret_cast<Register*>(vector)[index];
  }

  // One partial sum for each lane of a block.
  struct Sum {
    Register parts[kParts] = {};  // NOLINT(modernize-avoid-c-arrays): as for the alias.

    [[gnu::always_inline]] double total() const {
      constexpr int kWidth = kLanes / kParts;
      std::array<T, 2 * kLanes> tree{};
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) tree[i] = parts[i / kWidth][i % kWidth];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes - 1; ++i) tree[kLanes + i] = tree[2 * i] + tree[(2 * i) + 1];
      return tree[(2 * kLanes) - 2];
    }
  };

  [[gnu::always_inline]] static void add_scaled(std::int64_t blocks, In x, double factor, In y,
                                                Out out) {
    const auto narrow = static_cast<T>(factor);
    for (std::int64_t i = 0; i < blocks * kParts; ++i) at(out, i) = at(x, i) + (narrow * at(y, i));
  }

  [[gnu::always_inline]] static void multiply(std::int64_t blocks, In x, In y, Out out) {
    for (std::int64_t i = 0; i < blocks * kParts; ++i) at(out, i) = at(x, i) * at(y, i);
  }

  [[gnu::always_inline]] static double inner(std::int64_t blocks, In x, In y) {
    Sum products;
    for (std::int64_t i = 0; i < blocks * kParts;) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part, ++i) products.parts[part] += at(x, i) * at(y, i);
    }
    return products.total();
  }

  [[gnu::always_inline]] static void kick_and_drift(std::int64_t blocks, double step, In scales,
                                                    In force, In momentum, In position,
                                                    Out new_momentum, Out new_position) {
    const auto whole = static_cast<T>(step);
    const T half = whole / 2;
    for (std::int64_t i = 0; i < blocks * kParts; ++i) {
      const Register kicked = at(momentum, i) + (half * at(force, i));
      at(new_position, i) = at(position, i) + (whole * at(scales, i) * kicked);
      at(new_momentum, i) = kicked;
    }
  }

  [[gnu::always_inline]] static double kick(std::int64_t blocks, double step, In scales,
                                            In gradient, Out force, Out momentum) {
    const T half = static_cast<T>(step) / 2;
    Sum squares;
    for (std::int64_t i = 0; i < blocks * kParts;) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part, ++i) {
        const Register scaled = at(scales, i) * at(gradient, i);
        const Register kicked = at(momentum, i) + (half * scaled);
        at(force, i) = scaled;
        at(momentum, i) = kicked;
        squares.parts[part] += kicked * kicked;
      }
    }
    return squares.total();
  }

  // How far the momenta at the two ends of a stretch point along the sum over it.
  struct Alignment {
    Sum start;
    Sum end;

    [[gnu::always_inline]] void add(int part, const Register& sum, const Register& first,
                                    const Register& last) {
      start.parts[part] += sum * first;
      end.parts[part] += sum * last;
    }
    [[gnu::always_inline]] bool turns() const { return !(start.total() > 0 && end.total() > 0); }
  };

  [[gnu::always_inline]] static bool join(std::int64_t blocks, StretchMomenta earlier,
                                          StretchMomenta later, Out sum) {
    Alignment whole;
    Alignment front;
    Alignment back;
    for (std::int64_t i = 0; i < blocks * kParts;) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part, ++i) {
        const Register both = at(earlier.sum, i) + at(later.sum, i);
        const Register to_later = at(earlier.sum, i) + at(later.first, i);
        const Register from_earlier = at(earlier.last, i) + at(later.sum, i);
        whole.add(part, both, at(earlier.first, i), at(later.last, i));
        front.add(part, to_later, at(earlier.first, i), at(later.first, i));
        back.add(part, from_earlier, at(earlier.last, i), at(later.last, i));
        at(sum, i) = both;
      }
    }
    return whole.turns() || front.turns() || back.turns();
  }

  [[gnu::always_inline]] static void triangular_product(std::int64_t blocks, In matrix,
                                                        bool is_lower, In x, Out out) {
    const std::int64_t size = blocks * kLanes;
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t end = is_lower ? (block + 1) * kLanes : size;
      Sum rows;
      for (std::int64_t column = is_lower ? 0 : block * kLanes; column < end; ++column) {
        const T factor = reinterpret_cast<const T*>(x)[column];
#pragma GCC unroll 4
        for (int part = 0; part < kParts; ++part) {
          rows.parts[part] += factor * at(matrix, (((block * size) + column) * kParts) + part);
        }
      }
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) at(out, (block * kParts) + part) = rows.parts[part];
    }
  }
};

// `call<kernel>` is the kernel, compiled for one instruction set.
struct Baseline {
  static constexpr int kBytes = 16;
  template <auto kKernel, class Result, class... Arguments>
  static Result call(Arguments... arguments) {
    return kKernel(arguments...);
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr int kBytes = 32;
  template <auto kKernel, class Result, class... Arguments>
  [[gnu::target("avx2")]] static Result call(Arguments... arguments) {
    return kKernel(arguments...);
  }
};

struct Avx512 {
  static constexpr int kBytes = 64;
  template <auto kKernel, class Result, class... Arguments>
  [[gnu::target("avx512f")]] static Result call(Arguments... arguments) {
    return kKernel(arguments...);
  }
};
#endif

template <class T, class Set, class Bodies = Kernels<T, Set::kBytes>>
constexpr VectorKernels kTable = {
    .add_scaled = Set::template call<Bodies::add_scaled>,
    .multiply = Set::template call<Bodies::multiply>,
    .inner = Set::template call<Bodies::inner>,
    .kick_and_drift = Set::template call<Bodies::kick_and_drift>,
    .kick = Set::template call<Bodies::kick>,
    .join = Set::template call<Bodies::join>,
    .triangular_product = Set::template call<Bodies::triangular_product>,
};

template <class T>
const VectorKernels& widest_kernels() {
#ifdef __x86_64__
  if (vector_bytes() >= Avx512::kBytes && __builtin_cpu_supports("avx512f"))
    return kTable<T, Avx512>;
  if (vector_bytes() >= Avx2::kBytes && __builtin_cpu_supports("avx2")) return kTable<T, Avx2>;
#endif
  return kTable<T, Baseline>;
}

}  // namespace

const VectorKernels& vector_kernels(DType dtype) {
  return dtype == DType::Float32 ? widest_kernels<float>() : widest_kernels<double>();
}

}  // namespace frit::infer
