// The real NVRTC compiles every source, so its errors and its log are real. Only the cubin is not.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstring>

#include "image.h"
#include "machine.h"
#include "paths.h"

#define REAL(function) reinterpret_cast<decltype(&(function))>(real_symbol(#function))

namespace stand_in {
namespace {

// No release has this number, so frit's disk cache keeps these images apart from real cubins.
constexpr int kMinorVersion = 99;

struct Program {
  nvrtcProgram real = nullptr;
  std::string source;
  std::string image;
  bool is_ptx = false;
};

// NVRTC opens its builtins by name, and does not look beside itself.
void* open_real() {
  const std::string_view path = kRealNvrtc;
  const std::string builtins = std::string(path.substr(0, path.rfind('/'))) +
                               "/libnvrtc-builtins.so." + std::to_string(CUDA_VERSION / 1000) +
                               '.' + std::to_string(CUDA_VERSION % 1000 / 10);
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  return dlopen(kRealNvrtc, RTLD_NOW | RTLD_LOCAL);
}

void* real_symbol(const char* name) {
  static void* const library = open_real();
  if (library == nullptr) std::abort();
  return dlsym(library, name);
}

Program& program_at(nvrtcProgram handle) { return *reinterpret_cast<Program*>(handle); }

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDA_VERSION / 1000;
  *minor = kMinorVersion;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult status) { return REAL(nvrtcGetErrorString)(status); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return REAL(nvrtcGetSupportedArchs)(list); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* handle, const char* source, const char* name,
                               int header_count, const char* const* headers,
                               const char* const* header_names) {
  auto* const program = new Program{.source = source};
  *handle = reinterpret_cast<nvrtcProgram>(program);
  return REAL(nvrtcCreateProgram)(&program->real, source, name, header_count, headers,
                                  header_names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* handle) {
  const nvrtcResult status = REAL(nvrtcDestroyProgram)(&program_at(*handle).real);
  delete &program_at(*handle);
  *handle = nullptr;
  return status;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram handle, const char* expression) {
  return REAL(nvrtcAddNameExpression)(program_at(handle).real, expression);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram handle, const char* expression, const char** name) {
  return REAL(nvrtcGetLoweredName)(program_at(handle).real, expression, name);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, std::size_t* size) {
  return REAL(nvrtcGetProgramLogSize)(program_at(handle).real, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char* log) {
  return REAL(nvrtcGetProgramLog)(program_at(handle).real, log);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* options) {
  Program& program = program_at(handle);
  // Only a cubin comes with the assembler's log, which lists the kernels.
  constexpr std::string_view kForPtx = "--gpu-architecture=compute_";
  std::vector<const char*> passed(options, options + count);
  std::string for_cubin = "--gpu-architecture=sm_";
  for (const char*& option : passed) {
    if (!std::string_view(option).starts_with(kForPtx)) continue;
    option = for_cubin.append(option + kForPtx.size()).c_str();
    program.is_ptx = true;
  }
  const nvrtcResult status = REAL(nvrtcCompileProgram)(program.real, count, passed.data());
  std::size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(program.real, &size);
  std::vector<char> log(size + 1);
  REAL(nvrtcGetProgramLog)(program.real, log.data());

  program.image = kImageStart;
  for (int i = 0; i < count; ++i) program.image.append(options[i]).append("\n");
  program.image.append(log.data()).append(kSourceStart).append(program.source);
  return status;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, std::size_t* size) {
  return program_at(handle).is_ptx ? NVRTC_ERROR_INVALID_PROGRAM : nvrtcGetPTXSize(handle, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char* cubin) { return nvrtcGetPTX(handle, cubin); }

nvrtcResult nvrtcGetPTXSize(nvrtcProgram handle, std::size_t* size) {
  *size = program_at(handle).image.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram handle, char* ptx) {
  const std::string& image = program_at(handle).image;
  std::memcpy(ptx, image.c_str(), image.size() + 1);
  return NVRTC_SUCCESS;
}

}  // extern "C"
}  // namespace stand_in
