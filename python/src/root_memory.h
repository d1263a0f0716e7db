#pragma once

#include <thread>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "graph/node.h"
#include "handle.h"
#include "layout.h"

namespace frit::python {

/// Who else can see the elements of a root.
enum class Sharing : std::uint8_t {
  Nobody,
  /// NumPy has them, marked read-only. Not every library heeds that mark, so if NumPy still has
  /// them when frit next uses the array, the array takes a copy.
  Snapshot,
  /// A DLPack consumer has them. The array follows its writes, until it is updated itself.
  Followed,
  /// Each side sees the other's writes, for as long as the array lives.
  Both,
};

/// What few arrays need to know about their memory. A root makes it on first use.
class RootMemory {
 public:
  explicit RootMemory(Handle& root) : root_(root) {}

  /// The strides that NumPy would have given the array, or none if it is row-major. They decide
  /// what order "K" means and which reshapes are views. The stored value is row-major regardless.
  Dims strides;
  /// Whether the program has asked for the strides of the array or of a view, and may rely on them.
  bool strides_were_read = false;

  Sharing sharing() const { return sharing_; }
  /// For a new root, whose value is borrowed.
  void share_borrowed() { sharing_ = Sharing::Both; }

  /// The root's elements in row-major order on its device, in memory that no other array and no
  /// pending work refers to. Call it outside any trace.
  Storage share(Sharing how);

  /// Writes into memory that both sides share: a view on the host, or all of it on a device.
  void write_through(const Array& value, const Layout& layout);
  /// The same for the elements of `array`, a view of the root or the root itself, that the indices
  /// select. Returns false, having done nothing, where they cannot be written one by one.
  bool write_selected(Handle& array, const Indices& indices, const Array& values);
  /// Places the root on the device where it is. That is no write.
  void pin();
  /// Call when the root has been given a value of its own.
  void stop_sharing();

  /// Call before the root's value is used. It waits for a Loan to end, and ends what sharing it
  /// can.
  void settle();
  /// Only the first of those.
  void wait_for_loan();
  bool is_lent() const { return lent_in_ != 0; }
  /// Whether the root's value can be used as it is.
  bool is_settled() const { return sharing_ == Sharing::Nobody && !is_lent(); }

 private:
  friend class Loan;

  Storage exclusive_storage();
  void store(Storage storage);

  Handle& root_;
  Sharing sharing_ = Sharing::Nobody;
  /// While the value is a borrowed alias of frit's own memory: that memory.
  Storage own_;
  /// The process and the thread of the Loan that is open, if any.
  int lent_in_ = 0;
  std::thread::id lent_to_;
  int waiting_threads_ = 0;
};

/// While it lives, this thread reads copies of borrowed memory. For work that keeps what it reads
/// beyond the call, as `vjp` does.
class DetachedReads {
 public:
  DetachedReads();
  ~DetachedReads();
  DetachedReads(const DetachedReads&) = delete;
  DetachedReads& operator=(const DetachedReads&) = delete;

  /// What is read from a root that has this value.
  static Array of(Array value);

 private:
  DetachedReads* enclosing_;
  /// Each borrowed node that has been read, and its copy.
  std::vector<std::pair<graph::NodePtr, graph::NodePtr>> copies_;
};

/// The row-major elements on the value's device. The parts of complex numbers alternate in them.
Storage elements_on_device(const Array& value);

/// `copy`, which is `source` on another device. A traced array shows its device only at the call,
/// and may be there already. So its copy is read-only, if a write should then have reached it.
nb::object moved_copy(Handle& source, nb::object copy);

/// Raises the error that depends on values, if `value` has one. It computes only a value that may.
void raise_late_error(const Array& value);

}  // namespace frit::python
