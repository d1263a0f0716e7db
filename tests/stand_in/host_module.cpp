#include "host_module.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "image.h"
#include "limits_of_device.h"
#include "machine.h"
#include "paths.h"
#include "sectors.h"

namespace stand_in {
namespace {

using std::string;
using std::string_view;

// Empty if `before` is not there.
string_view between(string_view text, string_view before, string_view after) {
  const std::size_t found = text.find(before);
  if (found == string_view::npos) return {};
  text.remove_prefix(found + before.size());
  return text.substr(0, text.find(after));
}

int number_in(string_view text) {
  return static_cast<int>(std::strtol(string(text).c_str(), nullptr, 10));
}

// Such as "axpy<float>" for "void axpy<float>(float*)".
string name_in_source(const string& symbol) {
  char* const demangled = symbol.starts_with("_Z")
                              ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                              : nullptr;
  if (demangled == nullptr) return symbol;
  string name(between(demangled, "", "("));
  std::free(demangled);
  return name.starts_with("void ") ? name.substr(5) : name;
}

int launch_bound(string_view source, const string& name) {
  const std::size_t at = source.find(" " + name + "(");
  const std::size_t start = source.rfind("__global__", at);
  if (at == string_view::npos || start == string_view::npos) return kMostThreads;
  const int bound = number_in(between(source.substr(start, at - start), "__launch_bounds__(", ")"));
  return bound > 0 ? bound : kMostThreads;
}

// `usage` is such as "40 registers, used 1 barriers, 1024 bytes smem".
HostKernel needs_of(string_view usage, int bound) {
  // Registers are given out in eights, to groups of four warps.
  const int registers = std::max(1, (number_in(usage) + 7) / 8) * 8;
  const int threads = kRegistersPerBlock / registers / (4 * kWarpSize) * (4 * kWarpSize);
  const std::size_t shared = usage.find(" bytes smem");
  return {.most_threads = std::min({threads, bound, kMostThreads}),
          .shared_bytes = shared == string_view::npos
                              ? 0
                              : number_in(usage.substr(usage.rfind(' ', shared - 1)))};
}

// Turns `extern __shared__ T name[];` into a reference to the prelude's one array.
string with_dynamic_shared(string source) {
  constexpr string_view kDeclaration = "extern __shared__";
  for (std::size_t at = 0; (at = source.find(kDeclaration, at)) != string::npos;) {
    source.erase(at, kDeclaration.size());
    source.insert(source.find(';', at), " = stand_in::dynamic_shared");
    const std::size_t bracket = source.find('[', at);
    source.insert(bracket, ")");
    source.insert(source.find_last_of(" *", bracket) + 1, "(&");
  }
  return source;
}

void* compile_and_load(const string& source, bool contracts) {
  const char* const temporary = std::getenv("TMPDIR");
  string folder = string(temporary == nullptr ? "/tmp" : temporary) + "/stand-in-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, CUDA_ERROR_INVALID_IMAGE, "no temporary folder");
  const string library = folder + "/kernels.so";
  // A misaligned access, or an index outside a declared array, ends in an illegal instruction.
  const string command =
      string("'") + kHostCompiler + "' -x c++ -std=c++17 -w -pipe -shared -fPIC -nostdlib" +
      " -fvisibility=hidden -fno-exceptions -fno-strict-aliasing -fsigned-char" +
      " -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error" +
      (contracts ? " -O2 -march=native -ffp-contract=fast" : " -O0 -ffp-contract=off") +
      (counts_sectors() ? " -fsanitize=thread -DSTAND_IN_COUNTS_SECTORS" : "") + " -include '" +
      kPrelude + "' - -lm -lc -o '" + library + "'";
  FILE* const compiler = popen(command.c_str(), "we");  // NOLINT(bugprone-command-processor)
  require(compiler != nullptr, CUDA_ERROR_INVALID_IMAGE, "the host's compiler did not start");
  std::fputs(source.c_str(), compiler);
  pclose(compiler);
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(library.c_str());
  rmdir(folder.c_str());
  if (loaded != nullptr) return loaded;
  throw Rejection{CUDA_ERROR_INVALID_IMAGE,
                  string("cuda_on_host.h may lack something that the source uses: ") + dlerror()};
}

}  // namespace

std::map<string, HostKernel> load_on_host(string_view image, int architecture) {
  const std::size_t split = image.find(kSourceStart);
  require(image.starts_with(kImageStart) && split != string_view::npos, CUDA_ERROR_INVALID_IMAGE,
          "not a cubin");
  const string_view log = image.substr(0, split);
  const string_view source = image.substr(split + kSourceStart.size());
  const int cubin = number_in(between(log, "--gpu-architecture=sm_", "\n"));
  const int ptx = number_in(between(log, "--gpu-architecture=compute_", "\n"));
  require(std::max(cubin, ptx) <= architecture && (ptx > 0 || cubin / 10 == architecture / 10),
          CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin for another architecture");

  constexpr string_view kEntry = "Compiling entry function '";
  std::map<string, HostKernel> kernels;
  string program = "#line 1 \"kernel.cu\"\n" + with_dynamic_shared(string(source)) + "\n";
  for (std::size_t at = 0; (at = log.find(kEntry, at + 1)) != string_view::npos;) {
    const string symbol(between(log.substr(at), kEntry, "'"));
    const string name = name_in_source(symbol);
    kernels[symbol] = needs_of(between(log.substr(at), "Used ", "\n"), launch_bound(source, name));
    program.append("STAND_IN_ENTRY(entry_of_")
        .append(symbol)
        .append(", ")
        .append(name)
        .append(")\n");
  }
  void* const library = compile_and_load(program, log.find("--fmad=false") == string_view::npos);
  for (auto& [symbol, kernel] : kernels)
    kernel.entry = static_cast<const Entry*>(dlsym(library, ("entry_of_" + symbol).c_str()));
  return kernels;
}

}  // namespace stand_in
