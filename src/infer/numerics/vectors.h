#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "frit/shape.h"

namespace frit::infer {

/// Vectors are padded with zeros to whole blocks of this size, on every processor. A sum has one
/// partial sum for each lane of a block, so its bits do not depend on the instructions in use.
inline constexpr std::int64_t kBlockBytes = 64;

/// The type of a vector of `dimension` numbers with its padding.
Type padded_type(DType dtype, std::int64_t dimension);

/// A counted reference to a vector of a VectorPool. A tree of states shares vectors, and copies
/// none.
class Vector {
 public:
  Vector() = default;
  Vector(const Vector& other) : slot_(other.slot_) {
    if (slot_ != nullptr) ++slot_->references;
  }
  Vector(Vector&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  Vector& operator=(Vector other) noexcept {
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~Vector() {
    if (slot_ != nullptr && --slot_->references == 0) {
      slot_->next_free = std::exchange(*slot_->first_free, slot_);
    }
  }

  std::byte* data() const { return slot_->data; }

 private:
  friend class VectorPool;

  struct Slot {
    Storage storage;
    std::byte* data;
    Slot** first_free;
    Slot* next_free = nullptr;
    int references = 0;
  };

  Slot* slot_ = nullptr;
};

/// One chain's vectors, which it must outlive. The one that was released last, and so is still in
/// the cache, is reused first.
class VectorPool {
 public:
  VectorPool(DType dtype, std::int64_t dimension);
  VectorPool(const VectorPool&) = delete;
  VectorPool& operator=(const VectorPool&) = delete;

  DType dtype() const { return dtype_; }
  std::int64_t dimension() const { return dimension_; }
  std::int64_t blocks() const { return blocks_; }

  /// A vector whose elements and padding are yet to be written.
  Vector take() {
    if (first_free_ == nullptr) grow();
    Vector vector;
    vector.slot_ = std::exchange(first_free_, first_free_->next_free);
    vector.slot_->references = 1;
    return vector;
  }

  /// A vector of the first `dimension` numbers of the pool's dtype at `elements`.
  Vector copy_of(const std::byte* elements);
  Vector from_doubles(std::span<const double> values);
  std::vector<double> to_doubles(const std::byte* elements) const;
  /// The number that follows a padded vector.
  double number_after(const std::byte* elements) const {
    const std::byte* number = elements + (blocks_ * kBlockBytes);
    return dtype_ == DType::Float32 ? *reinterpret_cast<const float*>(number)
                                    : *reinterpret_cast<const double*>(number);
  }

 private:
  void grow();

  DType dtype_;
  std::int64_t dimension_;
  std::int64_t blocks_;
  std::deque<Vector::Slot> slots_;
  Vector::Slot* first_free_ = nullptr;
};

}  // namespace frit::infer
