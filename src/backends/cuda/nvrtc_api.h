#pragma once

#include <cstddef>

#include "backends/cuda/function.h"

/// The part of nvrtc.h that frit uses, checked as driver_api.h is.
namespace frit::cuda {

inline constexpr Status kCompilerOutOfMemory = 1;  // NVRTC_ERROR_OUT_OF_MEMORY
inline constexpr Status kWrongSource = 6;          // NVRTC_ERROR_COMPILATION

struct NvrtcApi {
  using Texts = const char* const*;

  SharedLibrary library;

  Function<Status(int*, int*)> version{library, "nvrtcVersion"};
  Function<const char*(Status)> error_text{library, "nvrtcGetErrorString"};
  Function<Status(int*)> architecture_count{library, "nvrtcGetNumSupportedArchs"};
  Function<Status(int*)> architectures{library, "nvrtcGetSupportedArchs"};

  Function<Status(Handle*, const char*, const char*, int, Texts, Texts)> create{
      library, "nvrtcCreateProgram"};
  Function<Status(Handle*)> destroy{library, "nvrtcDestroyProgram"};
  Function<Status(Handle, int, Texts)> compile{library, "nvrtcCompileProgram"};
  Function<Status(Handle, std::size_t*)> log_size{library, "nvrtcGetProgramLogSize"};
  Function<Status(Handle, char*)> log{library, "nvrtcGetProgramLog"};
  Function<Status(Handle, std::size_t*)> cubin_size{library, "nvrtcGetCUBINSize"};
  Function<Status(Handle, char*)> cubin{library, "nvrtcGetCUBIN"};
  Function<Status(Handle, std::size_t*)> ptx_size{library, "nvrtcGetPTXSize"};
  Function<Status(Handle, char*)> ptx{library, "nvrtcGetPTX"};
};

}  // namespace frit::cuda
