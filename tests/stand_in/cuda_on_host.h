#pragma once

// What the host's compiler reads before a kernel's source: CUDA C's keywords and built-in
// functions.

#include "kernel_interface.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so one copy serves them all.
#define __shared__ static __attribute__((section("stand_in_shared")))

using size_t = decltype(sizeof 0);

extern "C" {
[[gnu::weak, gnu::visibility("hidden")]] extern char __start_stand_in_shared[];
[[gnu::weak, gnu::visibility("hidden")]] extern char __stop_stand_in_shared[];
[[gnu::visibility("default")]] int printf(const char* format, ...);
}

namespace stand_in {

static const ThreadState* state;

static struct DynamicShared {
  alignas(256) char bytes[kMostSharedBytes];

  template <class Array>
  operator Array&() {
    return reinterpret_cast<Array&>(bytes);
  }
} dynamic_shared;

template <class To, class From>
To reinterpret(From from) {
  To to = {};
  __builtin_memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
  return to;
}

template <class T>
struct Same {
  using Type = T;
};

template <class T>
T shuffle(unsigned mask, T value, int source, int width) {
  const bool is_in_group = source >= 0 && source / width == state->lane / width;
  return reinterpret<T>(state
                            ->exchange(mask, reinterpret<unsigned long long>(value),
                                       is_in_group ? source : state->lane)
                            .value);
}

template <class T>
constexpr ParameterKind kKind = ParameterKind::Value;
template <class T>
constexpr ParameterKind kKind<T*> = ParameterKind::Pointer;
template <class T>
constexpr ParameterKind kKind<const T*> = ParameterKind::ConstPointer;

static void spoil_shared(int dynamic_bytes) {
  __builtin_memset(__start_stand_in_shared, 0xff, __stop_stand_in_shared - __start_stand_in_shared);
  __builtin_memset(dynamic_shared.bytes, 0xff, dynamic_bytes);
}

template <auto kKernel>
struct Caller;

template <class... Parameters, void (*kKernel)(Parameters...)>
struct Caller<kKernel> {
  // Unlike a call's arguments, those in braces are evaluated in order.
  Caller(int, const Parameters&... arguments) { kKernel(arguments...); }
  static void run(const ThreadState* thread, void** values) {
    state = thread;
    Caller{0, *static_cast<Parameters*>(*values++)...};
  }
  static constexpr ParameterKind kKinds[] = {kKind<Parameters>..., ParameterKind::Value};
  static constexpr int kBytes[] = {sizeof(Parameters)..., 0};
  static constexpr Entry kEntry = {sizeof...(Parameters), kKinds, kBytes, run, spoil_shared};
};

}  // namespace stand_in

// To count sectors, the host's compiler is asked for ThreadSanitizer's call before each access.
#define STAND_IN_HOOK(name, bytes, ...)                                                        \
  extern "C" [[gnu::no_sanitize("thread")]] void name(void* address __VA_ARGS__) {             \
    if (stand_in::state) stand_in::state->access(__builtin_return_address(0), address, bytes); \
  }
#define STAND_IN_HOOKS(bytes) \
  STAND_IN_HOOK(__tsan_read##bytes, bytes) STAND_IN_HOOK(__tsan_write##bytes, bytes)
#ifdef STAND_IN_COUNTS_SECTORS
STAND_IN_HOOKS(1)
STAND_IN_HOOKS(2)
STAND_IN_HOOKS(4)
STAND_IN_HOOKS(8)
STAND_IN_HOOKS(16)
STAND_IN_HOOK(__tsan_read_range, bytes, , size_t bytes)
STAND_IN_HOOK(__tsan_write_range, bytes, , size_t bytes)
extern "C" [[gnu::no_sanitize("thread")]] void __tsan_init() {}
extern "C" [[gnu::no_sanitize("thread")]] void __tsan_func_entry(void*) {}
extern "C" [[gnu::no_sanitize("thread")]] void __tsan_func_exit(void*) {}
#endif

#define STAND_IN_ENTRY(symbol, ...)                                        \
  extern "C" [[gnu::visibility("default")]] const stand_in::Entry symbol = \
      stand_in::Caller<&__VA_ARGS__>::kEntry;

#define threadIdx (stand_in::state->thread)
#define blockIdx (stand_in::state->block)
#define blockDim (stand_in::state->block_size)
#define gridDim (stand_in::state->grid_size)
constexpr int warpSize = stand_in::kWarpSize;

#define __syncthreads() ((void)stand_in::state->barrier(__LINE__, false))
#define __syncthreads_count(vote) (stand_in::state->barrier(__LINE__, (vote) != 0))
#define __syncthreads_or(vote) (int{__syncthreads_count(vote) != 0})
#define __syncthreads_and(vote) (int{__syncthreads_count(!(vote)) == 0})
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __trap() { stand_in::state->trap(); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return stand_in::state->exchange(mask, vote != 0, 0).ballot;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { __ballot_sync(mask, 0); }

#define STAND_IN_SHUFFLE(name, source)                              \
  template <class T>                                                \
  auto name(unsigned mask, T value, int argument, int width = 32) { \
    const int lane = stand_in::state->lane;                         \
    return stand_in::shuffle(mask, +value, source, width);          \
  }
STAND_IN_SHUFFLE(__shfl_sync, lane - (lane % width) + (argument & (width - 1)))
STAND_IN_SHUFFLE(__shfl_up_sync, lane - argument)
STAND_IN_SHUFFLE(__shfl_down_sync, lane + argument)
STAND_IN_SHUFFLE(__shfl_xor_sync, lane ^ argument)

// No other thread runs between the read and the write.
#define STAND_IN_ATOMIC(name, result)                                                         \
  template <class T>                                                                          \
  [[gnu::no_sanitize("thread")]] T name(T* address, typename stand_in::Same<T>::Type value) { \
    const T old = *address;                                                                   \
    *address = result;                                                                        \
    return old;                                                                               \
  }
STAND_IN_ATOMIC(atomicAdd, old + value)
STAND_IN_ATOMIC(atomicSub, old - value)
STAND_IN_ATOMIC(atomicExch, value)
STAND_IN_ATOMIC(atomicMin, value < old ? value : old)
STAND_IN_ATOMIC(atomicMax, value > old ? value : old)
STAND_IN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
STAND_IN_ATOMIC(atomicAnd, (old & value))
STAND_IN_ATOMIC(atomicOr, (old | value))
STAND_IN_ATOMIC(atomicXor, (old ^ value))

// In global memory, a float's atomic sum flushes subnormal operands and results to zero.
inline float atomicAdd(float* address, float value) {
  const auto is_in = [&](const void* start, const void* end) {
    return address >= start && address < end;
  };
  const bool is_shared = is_in(__start_stand_in_shared, __stop_stand_in_shared) ||
                         is_in(&stand_in::dynamic_shared, &stand_in::dynamic_shared + 1);
  const auto flushed = [&](float x) {
    return !is_shared && __builtin_fabsf(x) < __FLT_MIN__ ? 0 * x : x;
  };
  return atomicExch(address, flushed(flushed(*address) + flushed(value)));
}

template <class T>
T atomicCAS(T* address, typename stand_in::Same<T>::Type expected,
            typename stand_in::Same<T>::Type value) {
  return atomicExch(address, *address == expected ? value : *address);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

#define STAND_IN_VECTORS(name, T)                                               \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STAND_IN_VECTORS(char, signed char)
STAND_IN_VECTORS(uchar, unsigned char)
STAND_IN_VECTORS(short, short)
STAND_IN_VECTORS(ushort, unsigned short)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)
STAND_IN_VECTORS(long, long)
STAND_IN_VECTORS(ulong, unsigned long)
STAND_IN_VECTORS(longlong, long long)
STAND_IN_VECTORS(ulonglong, unsigned long long)
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)

inline int __float_as_int(float x) { return stand_in::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return stand_in::reinterpret<unsigned>(x); }
inline long long __double_as_longlong(double x) { return stand_in::reinterpret<long long>(x); }
inline float __int_as_float(int x) { return stand_in::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return stand_in::reinterpret<float>(x); }
inline double __longlong_as_double(long long x) { return stand_in::reinterpret<double>(x); }

// These saturate. NVIDIA documents the top bit for a NaN, except from float to 32 bits.
#define STAND_IN_TRUNCATE(name, From, To)                                  \
  inline To name(From x) {                                                 \
    constexpr To kTop = static_cast<To>(1ULL << (8 * sizeof(To) - 1));     \
    constexpr To kLeast = kTop < 0 ? kTop : 0;                             \
    if (x != x) return sizeof(From) + sizeof(To) == 8 ? 0 : kTop;          \
    if (x <= kLeast) return kLeast;                                        \
    return x >= static_cast<From>(~kLeast) ? ~kLeast : static_cast<To>(x); \
  }
STAND_IN_TRUNCATE(__float2int_rz, float, int)
STAND_IN_TRUNCATE(__float2uint_rz, float, unsigned)
STAND_IN_TRUNCATE(__float2ll_rz, float, long long)
STAND_IN_TRUNCATE(__float2ull_rz, float, unsigned long long)
STAND_IN_TRUNCATE(__double2int_rz, double, int)
STAND_IN_TRUNCATE(__double2uint_rz, double, unsigned)
STAND_IN_TRUNCATE(__double2ll_rz, double, long long)
STAND_IN_TRUNCATE(__double2ull_rz, double, unsigned long long)

inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __popc(unsigned x) { return x == 0 ? 0 : 1 + __popc(x & (x - 1)); }
inline int __popcll(unsigned long long x) { return __popc(x) + __popc(x >> 32); }
inline int __mulhi(int x, int y) { return 1LL * x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return 1ULL * x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128_t{x} * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return __uint128_t{x} * y >> 64;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return ((1ULL * high << 32 | low) << (shift & 31)) >> 32;
}

template <class X, class Y>
auto min(X x, Y y) {
  return x < y || y != y ? +x : +y;
}
template <class X, class Y>
auto max(X x, Y y) {
  return x > y || y != y ? +x : +y;
}
template <class T>
bool isnan(T x) {
  return __builtin_isnan(x);
}
template <class T>
bool isinf(T x) {
  return __builtin_isinf(x);
}
template <class T>
bool isfinite(T x) {
  return __builtin_isfinite(x);
}
template <class T>
bool signbit(T x) {
  return __builtin_signbit(x);
}

// The host's libm, with CUDA's overloads for float.
#define STAND_IN_MATH(name)                 \
  template <class... Rest>                  \
  float name##f(float x, Rest... rest) {    \
    return __builtin_##name##f(x, rest...); \
  }                                         \
  template <class... Rest>                  \
  float name(float x, Rest... rest) {       \
    return __builtin_##name##f(x, rest...); \
  }                                         \
  template <class... Rest>                  \
  double name(double x, Rest... rest) {     \
    return __builtin_##name(x, rest...);    \
  }
STAND_IN_MATH(ceil)
STAND_IN_MATH(copysign)
STAND_IN_MATH(cos)
STAND_IN_MATH(exp)
STAND_IN_MATH(fabs)
STAND_IN_MATH(floor)
STAND_IN_MATH(fma)
STAND_IN_MATH(fmax)
STAND_IN_MATH(fmin)
STAND_IN_MATH(fmod)
STAND_IN_MATH(frexp)
STAND_IN_MATH(ldexp)
STAND_IN_MATH(log)
STAND_IN_MATH(pow)
STAND_IN_MATH(rint)
STAND_IN_MATH(sin)
STAND_IN_MATH(sqrt)
STAND_IN_MATH(tanh)
STAND_IN_MATH(trunc)
