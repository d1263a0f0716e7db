#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/ir_writer.h"

namespace frit::cpu {

inline constexpr std::int64_t kGaveUp = -2;

/// Returns kGaveUp from the function unless the scalar `fault` is kNoFault.
void give_up_at(FunctionWriter& function, const Value& fault);

/// A superblock. Pieces of scalar code are written for the usual case, in which indices are in
/// range and checks pass. A piece that meets another case jumps to a general copy of itself and of
/// the pieces after it. The usual path has no join, so each test is made once.
class UsualPath {
 public:
  /// It gets the path, or null for the general copy. Pieces exchange values only through memory.
  using Piece = std::function<void(UsualPath*)>;

  explicit UsualPath(FunctionWriter& function) : function_(function) {}

  void add(Piece piece);
  /// For the piece that is being written, which must not have stored anything yet.
  void leave_if(const Value& is_unusual);
  /// Writes the general copies. More pieces may follow.
  void close();

 private:
  struct Copy {
    Piece piece;
    std::string label;
  };

  FunctionWriter& function_;
  /// From the first piece that may leave.
  std::vector<Copy> copies_;
  std::string exit_;
};

}  // namespace frit::cpu
