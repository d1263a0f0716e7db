#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/library_search.h"
#include "backends/cuda/nvrtc_api.h"

namespace frit::cuda {

struct Compiled {
  /// A cubin, or PTX for the driver to finish.
  std::string image;
  /// Warnings, and the assembler's count of each kernel's registers and spills.
  std::string log;

  /// The bytes that all its functions store in local memory for want of registers.
  int spilled_bytes() const;
};

/// NVIDIA's compiler for CUDA C. It needs neither a driver nor a GPU, and any thread may use it.
/// Architectures are numbered as in sm_90.
class Nvrtc {
 public:
  /// Raises a device error, saying what to install, if it cannot be loaded.
  explicit Nvrtc(int newest_release = kNewestRelease);

  /// Such as "NVRTC 13.0".
  const std::string& description() const { return description_; }

  /// The best architecture whose cubins run on a device. For a device that is newer than all of
  /// them it is the device's own, which `compile` serves with PTX. An older one is a device error.
  int architecture_for(int device_architecture) const;

  /// With exact rounding and no contraction, unless `fast_math`. A wrong source raises a value
  /// error with the log.
  Compiled compile(std::string_view source, int architecture, bool fast_math = false) const;

 private:
  NvrtcApi api_;
  std::string description_;
  bool has_cache_ = false;
  std::vector<int> architectures_;
};

}  // namespace frit::cuda
