#pragma once

#include <cstddef>

#include "backends/cuda/function.h"

/// The part of cufft.h that frit uses, checked as driver_api.h is. A plan is an int, and a complex
/// number is a pair of floats.
namespace frit::cuda {

inline constexpr Status kFourierOutOfMemory = 2;  // CUFFT_ALLOC_FAILED

inline constexpr int kForward = -1;       // CUFFT_FORWARD
inline constexpr int kComplex32 = 0x29;   // CUFFT_C2C
inline constexpr int kFromReal32 = 0x2a;  // CUFFT_R2C
inline constexpr int kToReal32 = 0x2c;    // CUFFT_C2R
inline constexpr int kComplex64 = 0x69;   // CUFFT_Z2Z
inline constexpr int kFromReal64 = 0x6a;  // CUFFT_D2Z
inline constexpr int kToReal64 = 0x6c;    // CUFFT_Z2D

struct CufftApi {
  using Long = long long;

  SharedLibrary library;

  Function<Status(int*)> create{library, "cufftCreate"};
  Function<Status(int)> destroy{library, "cufftDestroy"};
  Function<Status(int, Handle)> set_stream{library, "cufftSetStream"};
  Function<Status(int, int)> set_own_workspace{library, "cufftSetAutoAllocation"};
  Function<Status(int, Data)> set_workspace{library, "cufftSetWorkArea"};
  Function<Status(int, int, Long*, Long*, Long, Long, Long*, Long, Long, int, Long, std::size_t*)>
      make_plan{library, "cufftMakePlanMany64"};

  Function<Status(int, Data, Data, int)> complex32{library, "cufftExecC2C"};
  Function<Status(int, Data, Data, int)> complex64{library, "cufftExecZ2Z"};
  Function<Status(int, Data, Data)> from_real32{library, "cufftExecR2C"};
  Function<Status(int, Data, Data)> from_real64{library, "cufftExecD2Z"};
  /// These two overwrite their input.
  Function<Status(int, Data, Data)> to_real32{library, "cufftExecC2R"};
  Function<Status(int, Data, Data)> to_real64{library, "cufftExecZ2D"};
};

}  // namespace frit::cuda
