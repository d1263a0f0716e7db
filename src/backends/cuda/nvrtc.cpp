#include "backends/cuda/nvrtc.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/fail.h"

namespace frit::cuda {
namespace {

void check(const NvrtcApi& api, Status status, std::string_view detail = {}) {
  if (status == kSuccess) return;
  fail(status == kCompilerOutOfMemory ? ErrorKind::Memory : ErrorKind::Device, api.library.name(),
       " failed with ", api.error_text(status), detail.empty() ? "" : ":\n", detail);
}

// NVRTC opens this library by name when it compiles, and not every build looks beside itself. If it
// is missing, the first compilation says so.
void preload_builtins(const std::string& nvrtc_path, std::string_view version) {
  const std::string folder = nvrtc_path.substr(0, nvrtc_path.rfind('/') + 1);
  std::string problem;
  SharedLibrary::open(std::array{concat(folder, "libnvrtc-builtins.so.", version)}, problem);
}

std::string read_log(const NvrtcApi& api, Handle program) {
  std::size_t size = 0;
  check(api, api.log_size(program, &size));
  std::string log(size + 1, '\0');
  check(api, api.log(program, log.data()));
  log.resize(log.find('\0'));
  return log;
}

std::string read_image(const NvrtcApi& api, Handle program, bool is_ptx) {
  std::size_t size = 0;
  check(api, (is_ptx ? api.ptx_size : api.cubin_size)(program, &size));
  std::string image(size, '\0');
  check(api, (is_ptx ? api.ptx : api.cubin)(program, image.data()));
  return image;
}

}  // namespace

int Compiled::spilled_bytes() const {
  constexpr std::string_view kPhrase = " bytes spill stores";
  ensure(log.find(kPhrase) != std::string::npos, "the assembler's log counts spills");
  long total = 0;
  for (std::size_t at = log.find(kPhrase); at != std::string::npos; at = log.find(kPhrase, at + 1))
    total += std::strtol(&log[log.rfind(' ', at - 1) + 1], nullptr, 10);
  return static_cast<int>(total);
}

Nvrtc::Nvrtc(int newest_release) : api_{open_component(Component::Nvrtc, newest_release)} {
  int major = 0;
  int minor = 0;
  check(api_, api_.version(&major, &minor));
  description_ = concat("NVRTC ", major, '.', minor);
  has_cache_ = std::pair(major, minor) >= std::pair(12, 9);
  preload_builtins(api_.library.name(), concat(major, '.', minor));
  int count = 0;
  check(api_, api_.architecture_count(&count));
  architectures_.resize(count);
  check(api_, api_.architectures(architectures_.data()));
}

int Nvrtc::architecture_for(int device_architecture) const {
  // A cubin runs on later minor versions of its own major version.
  int best = 0;
  for (const int known : architectures_) {
    if (known / 10 == device_architecture / 10 && known <= device_architecture)
      best = std::max(best, known);
  }
  if (best != 0) return best;
  if (device_architecture > std::ranges::max(architectures_)) return device_architecture;
  fail(ErrorKind::Device, description_, " cannot compile for sm_", device_architecture,
       ", only for sm_", join(architectures_, ", sm_"), ". Install a release of CUDA that can");
}

Compiled Nvrtc::compile(std::string_view source, int architecture, bool fast_math) const {
  const int newest = std::ranges::max(architectures_);
  const bool is_ptx = architecture > newest;
  const std::string target =
      concat("--gpu-architecture=", is_ptx ? "compute_" : "sm_", std::min(architecture, newest));
  std::vector<const char*> options = {target.c_str(),
                                      "--std=c++17",
                                      "--ptxas-options=--verbose",
                                      fast_math ? "--fmad=true" : "--fmad=false",
                                      fast_math ? "--prec-div=false" : "--prec-div=true",
                                      fast_math ? "--prec-sqrt=false" : "--prec-sqrt=true",
                                      fast_math ? "--ftz=true" : "--ftz=false"};
  // frit has a cache of its own, and an answer from NVRTC's comes without the assembler's log.
  if (has_cache_) options.push_back("--no-cache");
  Handle created = nullptr;
  check(api_, api_.create(&created, std::string(source).c_str(), "kernel.cu", 0, nullptr, nullptr));
  const auto destroy = [&](Handle program) { static_cast<void>(api_.destroy(&program)); };
  const std::unique_ptr<void, decltype(destroy)> program(created, destroy);

  const Status status = api_.compile(created, static_cast<int>(options.size()), options.data());
  std::string log = read_log(api_, created);
  if (status == kWrongSource) fail(ErrorKind::Value, "the CUDA source does not compile:\n", log);
  check(api_, status, log);
  return {.image = read_image(api_, created, is_ptx), .log = std::move(log)};
}

}  // namespace frit::cuda
