#include "runtime/cache/plan_cache.h"

#include "base/locks.h"
#include "base/lru_cache.h"

namespace frit::runtime {
namespace {

// In instructions, of about 200 bytes each. An entry's machine code counts as kEntryWeight of them.
constexpr std::int64_t kCapacity = 128 << 10;
constexpr std::int64_t kEntryWeight = 64;

}  // namespace

std::shared_ptr<Executable> cached_executable(const Digest& key, CompileOptions options,
                                              FunctionRef<graph::ProgramPtr()> make_program) {
  // Never destroyed: other threads may still be running at exit.
  static auto& cache = *new LruCache<Executable>(kCapacity);
  auto lock = hold(Lock::ExecutableCache);
  if (auto known = cache.find(key)) return known;
  lock.unlock();
  const auto executable = std::make_shared<Executable>(make_program(), options);
  lock.lock();
  return cache.insert(key, executable, kEntryWeight + executable->program().size());
}

std::shared_ptr<Executable> executable_for(const graph::ProgramPtr& program,
                                           CompileOptions options) {
  Hasher hasher;
  hasher.add(program->digest);
  hasher.add((options.fast_math ? 1 : 0) + (options.finds_fastest_device ? 2 : 0));
  hasher.add(options.device ? to_string(*options.device) : "");
  return cached_executable(hasher.finish(), options, [&] { return program; });
}

}  // namespace frit::runtime
