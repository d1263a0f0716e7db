#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>

#include "frit/dtype.h"

/// The host's BLAS and LAPACK, loaded on first use. Their symbols stay local, because SciPy brings
/// its own copy under the same names.
namespace frit::blas {

/// Looks for OpenBLAS in this folder before it looks for the system's libraries. FRIT_BLAS, the
/// path of a library, comes before both.
void set_library_folder(std::string folder);

/// The library's version and build, or its file name. Raises a device error if there is none.
std::string library_description();

/// frit's number of threads, or as many as may be inside the library at once if that is fewer.
int usable_threads();

/// The integer of the Fortran interface.
using Int = std::int32_t;

/// Raises a value error if the library cannot take a length or a stride of this size.
Int to_int(std::int64_t value);

/// The right to call routines, from any thread, for as long as it lives. It loads the library, and
/// holds Lock::Library.
class Session {
 public:
  /// Each routine may use `threads` of the library's own, and `callers` may run at once.
  Session(int threads, int callers);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  std::unique_lock<std::mutex> gate_;
  std::unique_lock<std::mutex> lock_;
  // The rest of the program may use the same library.
  int previous_threads_ = 0;
};

/// The address of a routine, such as 's' and "gemm". A Session must be open.
void* find_routine(char precision, std::string_view name);

namespace detail {

template <class Argument>
const void* by_reference(const Argument& argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return argument;
  } else {
    static_assert(!std::is_same_v<Argument, std::int64_t>, "convert with to_int");
    return &argument;
  }
}

}  // namespace detail

/// A Fortran routine for elements of type `Float`, which may be complex. Keep it in a static, so
/// that it is found once.
template <class Float>
class Fortran {
 public:
  explicit Fortran(std::string_view name) : address_(find_routine(precision(), name)) {}

  /// Pointers are passed as they are, and values by reference.
  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    // Fortran expects each character argument's length at the end. No routine here has over four.
    using Length = std::size_t;
    using Function =
        void (*)(decltype(detail::by_reference(arguments))..., Length, Length, Length, Length);
    reinterpret_cast<Function>(address_)(detail::by_reference(arguments)..., 1, 1, 1, 1);
  }

 private:
  static constexpr char precision() {
    if (ComplexNumber<Float>) return sizeof(Float) == 8 ? 'c' : 'z';
    return sizeof(Float) == 4 ? 's' : 'd';
  }

  void* address_;
};

}  // namespace frit::blas
