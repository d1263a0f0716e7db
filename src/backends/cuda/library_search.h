#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/shared_library.h"

/// Where NVIDIA's libraries come from. If FRIT_CUDA_PATH lists folders, all but the driver
/// come from these alone. Otherwise they come from the folders of NVIDIA's wheels, the system's
/// search path, or the toolkit in CUDA_HOME or /usr/local/cuda.
namespace frit::cuda {

/// The major versions of CUDA that frit works with.
inline constexpr int kOldestRelease = 12;
inline constexpr int kNewestRelease = 13;

enum class Component : std::uint8_t { Nvrtc, Cublas, Cusolver, Cufft };

/// Call it before the first use of CUDA.
void set_wheel_folders(std::vector<std::string> folders);

/// From FRIT_CUDA_PATH if it is there, or else the system's. Raises a device error if there is
/// none.
SharedLibrary open_driver();

/// The newest one up to a release of CUDA. Raises a device error that says what to install.
SharedLibrary open_component(Component component, int newest_release);

}  // namespace frit::cuda
