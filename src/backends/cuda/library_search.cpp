#include "backends/cuda/library_search.h"

#include <unistd.h>

#include <sstream>

#include "base/environment.h"
#include "base/fail.h"

namespace frit::cuda {
namespace {

// Stands for the system's search path among folders.
constexpr std::string_view kSystem;

std::vector<std::string> wheel_folders;

std::vector<std::string> chosen_folders() {
  std::vector<std::string> folders;
  std::istringstream list(environment_text("FRIT_CUDA_PATH").value_or(""));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.push_back(expand_home(folder).value_or(folder));
  }
  return folders;
}

std::vector<std::string> component_folders() {
  if (auto chosen = chosen_folders(); !chosen.empty()) return chosen;
  std::vector<std::string> folders = wheel_folders;
  folders.emplace_back(kSystem);
  folders.push_back(environment_path("CUDA_HOME").value_or("/usr/local/cuda") + "/lib64");
  return folders;
}

// Files that are not there are left out, so that the problem names only what failed to load.
void add_candidates(const std::vector<std::string>& folders, const std::string& file,
                    std::vector<std::string>& candidates) {
  for (const std::string& folder : folders) {
    const std::string path = folder == kSystem ? file : concat(folder, '/', file);
    if (folder == kSystem || access(path.c_str(), F_OK) == 0) candidates.push_back(path);
  }
}

std::string_view name(Component component) {
  switch (component) {
    case Component::Nvrtc: return "NVRTC";
    case Component::Cublas: return "cuBLAS";
    case Component::Cusolver: return "cuSOLVER";
    case Component::Cufft: return "cuFFT";
  }
  return {};
}

std::string file_name(Component component, int release) {
  switch (component) {
    case Component::Nvrtc: return concat("libnvrtc.so.", release);
    case Component::Cublas: return concat("libcublas.so.", release);
    case Component::Cusolver: return concat("libcusolver.so.", release - 1);
    case Component::Cufft: return concat("libcufft.so.", release - 1);
  }
  return {};
}

}  // namespace

void set_wheel_folders(std::vector<std::string> folders) { wheel_folders = std::move(folders); }

SharedLibrary open_driver() {
  std::vector<std::string> folders = chosen_folders();
  folders.emplace_back(kSystem);
  std::vector<std::string> candidates;
  add_candidates(folders, "libcuda.so.1", candidates);
  std::string problem;
  if (auto library = SharedLibrary::open(candidates, problem)) return *std::move(library);
  fail(ErrorKind::Device, "NVIDIA's driver is not installed (", problem, ")");
}

SharedLibrary open_component(Component component, int newest_release) {
  std::vector<std::string> candidates;
  for (int release = newest_release; release >= kOldestRelease; --release)
    add_candidates(component_folders(), file_name(component, release), candidates);
  std::string problem;
  if (auto library = SharedLibrary::open(candidates, problem)) return *std::move(library);
  if (candidates.empty())
    problem = concat("no folder in FRIT_CUDA_PATH has ", file_name(component, newest_release));
  fail(ErrorKind::Device, name(component), " could not be loaded (", problem, "). Install frit[",
       newest_release == kOldestRelease ? "cuda12" : "cuda", "] or the CUDA ", newest_release,
       " toolkit, or set FRIT_CUDA_PATH to the folder of its libraries");
}

}  // namespace frit::cuda
