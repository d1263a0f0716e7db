#include "blas/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <forward_list>
#include <limits>
#include <vector>

#include "base/environment.h"
#include "base/fail.h"
#include "base/locks.h"
#include "base/system_limits.h"
#include "frit/runtime.h"

namespace frit::blas {
namespace {

// OpenBLAS maps a work area for each thread, and exits if it cannot. These include a stack.
constexpr std::int64_t kScipyThreadBytes = (32 + 12) << 20;
constexpr std::int64_t kSystemThreadBytes = (128 + 12) << 20;

struct Library {
  void* handle = nullptr;
  std::string file;
  /// What the scipy-openblas32 package puts before each name.
  std::string_view prefix;
  void (*set_threads)(int) = nullptr;
  int (*get_threads)() = nullptr;

  template <class Function>
  Function* find(std::string_view name) const {
    return reinterpret_cast<Function*>(dlsym(handle, concat(prefix, name).c_str()));
  }
};

// Guarded by Lock::Library.
std::string preferred_folder;
Library library;
// Zero until the library is loaded.
std::atomic<int> most_callers = 0;

// On `fork`, OpenBLAS stops its threads even in the middle of a routine, and does so before frit's
// locks are taken, since later handlers run first. So a still later one waits here for the Session.
constinit std::mutex fork_gate;

// OpenBLAS reads its settings from the environment as it loads, and in no other way. With these it
// starts no thread until asked, and an idle one sleeps after 2^20 cycles instead of spinning
// against frit's for a tenth of a second.
void* open_quietly(const std::string& file) {
  // Unlike setenv, pointing at a lasting copy is safe while other threads read the environment.
  static auto& copies = *new std::forward_list<std::vector<const char*>>;
  auto* const settings = &copies.emplace_front();
  settings->assign({"OPENBLAS_NUM_THREADS=1", "OPENBLAS_THREAD_TIMEOUT=20"});
  char** const original = environ;
  for (char** entry = original; entry != nullptr && *entry != nullptr; ++entry)
    settings->push_back(*entry);
  settings->push_back(nullptr);
  char** const extended = const_cast<char**>(settings->data());
  environ = extended;
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (environ == extended) environ = original;
  return handle;
}

std::vector<std::string> candidate_files() {
  if (auto chosen = environment_path("FRIT_BLAS")) return {*std::move(chosen)};
  std::vector<std::string> files;
  if (!preferred_folder.empty()) files.push_back(preferred_folder + "/libscipy_openblas.so");
  files.insert(files.end(), {"libopenblas.so.0", "liblapack.so.3", "libblas.so.3"});
  return files;
}

Library open_library() {
  std::string failures;
  for (const std::string& file : candidate_files()) {
    Library opened{.handle = open_quietly(file), .file = file};
    if (opened.handle == nullptr) {
      append(failures, "\n  ", dlerror());
      continue;
    }
    if (opened.find<void>("scipy_dgemm_") != nullptr) opened.prefix = "scipy_";
    if (opened.find<void>("dgemm_") != nullptr) return opened;
    append(failures, "\n  ", file, ": not a BLAS with 32-bit integers");
    dlclose(opened.handle);
  }
  fail(ErrorKind::Device,
       "no BLAS could be loaded. Install the Python package scipy-openblas32 or the system's "
       "OpenBLAS, or set FRIT_BLAS to the path of a BLAS and LAPACK library. Tried:",
       failures);
}

// OpenBLAS has work areas for the number of threads that it was built for, and crashes beyond it.
int callers_allowed() {
  int callers = std::numeric_limits<int>::max();
  auto* configuration = library.find<const char*()>("openblas_get_config");
  if (configuration == nullptr) return callers;
  constexpr std::string_view kLimit = "MAX_THREADS=";
  const std::string text = configuration();
  if (text.find("SINGLE_THREADED") != std::string::npos) return 1;
  if (const std::size_t start = text.find(kLimit); start != std::string::npos)
    std::from_chars(text.data() + start + kLimit.size(), text.data() + text.size(), callers);
  return std::max(callers, 1);
}

void load() {
  if (library.handle != nullptr) return;
  library = open_library();
  const auto open_gate = [] { fork_gate.unlock(); };
  pthread_atfork([] { fork_gate.lock(); }, open_gate, open_gate);
  library.set_threads = library.find<void(int)>("openblas_set_num_threads");
  library.get_threads = library.find<int()>("openblas_get_num_threads");
  most_callers = callers_allowed();
}

}  // namespace

void set_library_folder(std::string folder) {
  const auto lock = hold(Lock::Library);
  preferred_folder = std::move(folder);
}

std::string library_description() {
  const auto lock = hold(Lock::Library);
  load();
  auto* configuration = library.find<const char*()>("openblas_get_config");
  return configuration != nullptr ? configuration() : library.file;
}

int usable_threads() {
  if (most_callers == 0) {
    const auto lock = hold(Lock::Library);
    load();
  }
  return std::min(num_threads(), most_callers.load());
}

Int to_int(std::int64_t value) {
  if (value > std::numeric_limits<Int>::max()) {
    fail(ErrorKind::Value, "BLAS and LAPACK take lengths below 2^31, not ", value,
         ". Work on the matrix in parts");
  }
  return static_cast<Int>(value);
}

Session::Session(int threads, int callers) : gate_(fork_gate), lock_(hold(Lock::Library)) {
  load();
  const std::int64_t each = library.prefix.empty() ? kSystemThreadBytes : kScipyThreadBytes;
  require_headroom(each * std::max(threads, callers), "for BLAS. Fewer threads need less");
  if (library.get_threads == nullptr || library.get_threads() == threads) return;
  previous_threads_ = library.get_threads();
  library.set_threads(threads);
}

Session::~Session() {
  if (previous_threads_ != 0) library.set_threads(previous_threads_);
}

void* find_routine(char precision, std::string_view name) {
  void* address = library.find<void>(concat(precision, name, '_'));
  if (address == nullptr) {
    fail(ErrorKind::Device, library.file, " lacks the routine ", precision, name,
         ". Install LAPACK or OpenBLAS");
  }
  return address;
}

}  // namespace frit::blas
