#pragma once

#include <atomic>
#include <ctime>
#include <exception>
#include <functional>
#include <limits>
#include <memory>

/// The threads that compile. `fork` and `exit` hold each of them at its next poll for interrupts,
/// where it has no lock and is inside no initialiser.
namespace frit::runtime {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

/// Work on a thread of its own. Any thread may call any function.
class Job : public std::enable_shared_from_this<Job> {
 public:
  Job();

  /// Call it once, on a job that a `shared_ptr` owns. `work` owns all that it uses, since it may
  /// outlive its caller. It runs on this thread if the process cannot afford another.
  void start(const std::function<void()>& work);

  /// Whether the work has returned or thrown, or has lost its thread to `fork` or `exit`.
  bool has_ended() const;
  /// Returns `has_ended()`, once that holds or the work has had `seconds` of a processor since it
  /// began. So the answer does not depend on how busy the machine is. An interrupt ends the wait,
  /// and not the work.
  bool wait(double seconds) const;
  /// For a job that has ended: raises what the work threw, or returns whether it ran to its end.
  bool outcome() const;
  /// The work stops at its next poll.
  void cancel() { is_cancelled_ = true; }

 private:
  void serve(const std::function<void()>& work);
  void attempt(const std::function<void()>& work) noexcept;
  double processor_seconds() const;

  int generation_;
  std::atomic<bool> is_cancelled_ = false;
  /// Each flag publishes the field after it.
  std::atomic<bool> has_begun_ = false;
  clockid_t clock_ = 0;
  std::atomic<bool> is_done_ = false;
  std::exception_ptr failure_;
};

/// Runs `work` as a job and waits for it, so that an interrupt need not wait for the next poll.
void run_as_job(const std::function<void()>& work);

/// Whether a job that nobody will wait for may start now.
bool has_room_for_job();

/// Holds every job for good, before `exit` destroys the statics that they use. It is called by
/// itself when the process exits, in time if that is the main thread's doing.
void halt_jobs();

}  // namespace frit::runtime
