#include "threads.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <span>

#include "limits_of_device.h"
#include "sectors.h"

namespace stand_in {
namespace {

// A GPU's thread may have half of this as local memory. Untouched pages cost nothing.
constexpr std::size_t kStackBytes = 1 << 20;
// Stacks start at different offsets, or they would all share a few sets of the cache.
constexpr std::size_t kStackStagger = 576;
constexpr std::array kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};

enum class State { Runnable, AtBarrier, AtExchange, Ended };

struct Thread {
  std::jmp_buf resume;
  void* stack = nullptr;
  bool is_started = false;
  State state = State::Ended;
  Index3 index;
  /// A barrier's line or an exchange's mask, which the threads that meet must share.
  unsigned meeting;
  unsigned long long offered;
  int source_lane;
  Exchanged received;
};

std::array<Thread, kMostThreads> threads;
Thread* running = nullptr;
const Launch* current_launch = nullptr;
ThreadState state;
std::jmp_buf scheduler;
sigjmp_buf after_fault;
thread_local bool is_in_kernel = false;

void suspend(State until) {
  running->state = until;
  if (_setjmp(running->resume) == 0) _longjmp(scheduler, 1);
}

Exchanged meet(State where, unsigned meeting, unsigned long long value, int source_lane) {
  running->meeting = meeting;
  running->offered = value;
  running->source_lane = source_lane;
  suspend(where);
  return running->received;
}

[[noreturn]] void abandon(Outcome outcome) { siglongjmp(after_fault, static_cast<int>(outcome)); }

void serve_launches() {
  while (true) {
    current_launch->entry->run(&state, current_launch->arguments);
    suspend(State::Ended);
  }
}

// Switching with ucontext takes a system call, so it only serves to enter a new stack.
void start(Thread& thread) {
  if (thread.stack == nullptr) {
    thread.stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(thread.stack, kStackBytes, MADV_NOHUGEPAGE);
  }
  thread.is_started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = thread.stack;
  context.uc_stack.ss_size = kStackBytes - (kStackStagger * ((&thread - threads.data()) % 128));
  makecontext(&context, serve_launches, 0);
  setcontext(&context);
}

[[gnu::noinline]] void resume(Thread& thread) {
  running = &thread;
  state.thread = thread.index;
  state.lane = static_cast<int>((&thread - threads.data()) % kWarpSize);
  if (_setjmp(scheduler) != 0) return;
  if (running->is_started) _longjmp(running->resume, 1);
  start(*running);
}

// Lets the lanes of `mask` go on if all that have not ended are there.
bool finish_exchange(std::span<Thread> warp, unsigned mask) {
  unsigned present = 0;
  unsigned ballot = 0;
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if ((mask >> lane & 1) == 0 || warp[lane].state == State::Ended) continue;
    if (warp[lane].state != State::AtExchange || warp[lane].meeting != mask) return false;
    present |= 1U << lane;
    ballot |= (warp[lane].offered != 0 ? 1U : 0U) << lane;
  }
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if ((present >> lane & 1) == 0) continue;
    const int source = warp[lane].source_lane;
    warp[lane].received = {(present >> source & 1) != 0 ? warp[source].offered : ~0ULL, ballot};
    warp[lane].state = State::Runnable;
  }
  return present != 0;
}

bool finish_exchanges(std::span<Thread> block) {
  bool has_finished = false;
  for (std::size_t i = 0; i < block.size(); ++i) {
    if (block[i].state != State::AtExchange) continue;
    const std::span rest = block.subspan(i / kWarpSize * kWarpSize);
    has_finished |= finish_exchange(rest.first(std::min<std::size_t>(rest.size(), kWarpSize)),
                                    block[i].meeting);
  }
  return has_finished;
}

// Returns false if every thread has ended.
bool finish_barrier(std::span<Thread> block) {
  const Thread* first = nullptr;
  unsigned long long votes = 0;
  for (const Thread& thread : block) {
    if (thread.state == State::Ended) continue;
    if (first == nullptr) first = &thread;
    if (thread.state != State::AtBarrier || thread.meeting != first->meeting)
      abandon(Outcome::Stuck);
    votes += thread.offered;
  }
  for (Thread& thread : block) {
    thread.received.value = votes;
    if (thread.state == State::AtBarrier) thread.state = State::Runnable;
  }
  return first != nullptr;
}

Index3 index_in(Index3 size, unsigned long long number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

unsigned long long count_of(Index3 size) { return 1ULL * size.x * size.y * size.z; }

void run_blocks(const Launch& launch) {
  const std::span block(threads.data(), count_of(launch.block));
  for (std::size_t i = 0; i < block.size(); ++i) block[i].index = index_in(launch.block, i);
  for (unsigned long long number = count_of(launch.grid); number-- > 0;) {
    state.block = index_in(launch.grid, number);
    launch.entry->spoil_shared(static_cast<int>(launch.dynamic_shared_bytes));
    for (Thread& thread : block) thread.state = State::Runnable;
    do {
      for (std::size_t i = 0; i < block.size(); ++i) {
        Thread& thread = block[number % 2 == 0 ? i : block.size() - 1 - i];
        if (thread.state == State::Runnable) resume(thread);
      }
    } while (finish_exchanges(block) || finish_barrier(block));
    count_block();
  }
  count_launch();
}

void on_fault(int number) {
  if (!is_in_kernel) {
    std::signal(number, SIG_DFL);  // It is the host's own fault, and happens again at once.
    return;
  }
  if (number == SIGILL || number == SIGTRAP) abandon(Outcome::Misaligned);
  abandon(number == SIGFPE ? Outcome::Trapped : Outcome::IllegalAddress);
}

Outcome run_until_fault(const Launch& launch) {
  if (const int fault = sigsetjmp(after_fault, 1); fault != 0) {
    for (Thread& thread : threads) thread.is_started = false;
    return static_cast<Outcome>(fault);
  }
  run_blocks(launch);
  return Outcome::Finished;
}

}  // namespace

Outcome run_grid(const Launch& launch) {
  current_launch = &launch;
  state = {.block_size = launch.block,
           .grid_size = launch.grid,
           .barrier =
               [](int line, bool vote) {
                 return static_cast<int>(meet(State::AtBarrier, line, vote ? 1 : 0, 0).value);
               },
           .exchange = [](unsigned mask, unsigned long long value,
                          int source) { return meet(State::AtExchange, mask, value, source); },
           .trap = [] { abandon(Outcome::Trapped); },
           .access =
               [](const void* site, const void* address, int bytes) {
                 note_access(static_cast<int>(running - threads.data()), site, address, bytes);
               }};

  struct sigaction handler = {};
  handler.sa_handler = on_fault;
  std::array<struct sigaction, kFaultSignals.size()> before = {};
  for (std::size_t i = 0; i < before.size(); ++i) sigaction(kFaultSignals[i], &handler, &before[i]);
  is_in_kernel = true;
  const Outcome outcome = run_until_fault(launch);
  is_in_kernel = false;
  for (std::size_t i = 0; i < before.size(); ++i) sigaction(kFaultSignals[i], &before[i], nullptr);
  return outcome;
}

}  // namespace stand_in
