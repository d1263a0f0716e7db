#include <ostream>

#include "base/text.h"
#include "frit/array.h"
#include "frit/manipulation.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/input_output/element_text.h"

namespace frit {
namespace {

// NumPy's defaults.
constexpr int kLineWidth = 75;
constexpr std::int64_t kSummaryThreshold = 1000;
constexpr std::int64_t kEdgeItems = 3;

// A larger pending array is printed without being stored, so that its size does not matter.
constexpr std::int64_t kLargestStoredBytes = std::int64_t{1} << 28;

bool is_summarised(const Array& array, int axis) {
  return array.size() > kSummaryThreshold && array.shape()[axis] > 2 * kEdgeItems;
}

Array shown_elements(const Array& array) {
  if (array.type().bytes() <= kLargestStoredBytes) eval(array);
  const ops::Composition composition;
  Array shown = array;
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (!is_summarised(array, axis)) continue;
    shown =
        concatenate({ops::slice_axis(shown, axis, 0, kEdgeItems),
                     ops::slice_axis(shown, axis, array.shape()[axis] - kEdgeItems, kEdgeItems)},
                    axis);
  }
  return shown;
}

void trim_end(std::string& text) { text.erase(text.find_last_not_of(' ') + 1); }

class Layout {
 public:
  Layout(const Array& array, std::string_view separator, int indent)
      : array_(array),
        words_(ops::element_texts(shown_elements(array))),
        separator_(separator),
        mark_(separator),
        indent_(indent) {
    trim_end(mark_);
  }

  std::string text() && {
    write_axis(0);
    return std::move(text_);
  }

 private:
  // It recurses once for each axis.
  void write_axis(int axis) {
    const bool summarised = is_summarised(array_, axis);
    const bool is_last = axis == array_.ndim() - 1;
    text_ += '[';
    for (std::int64_t i = 0; i < (summarised ? (2 * kEdgeItems) + 1 : array_.shape()[axis]); ++i) {
      const bool is_gap = summarised && i == kEdgeItems;
      if (is_last) {
        write_word(is_gap ? "..." : words_[next_++], i == 0);
        continue;
      }
      if (i > 0) {
        text_ += mark_;
        break_line(array_.ndim() - 1 - axis, axis);
      }
      if (is_gap) {
        text_ += "...";
      } else {
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool is_first) {
    if (!is_first) {
      text_ += separator_;
      // Each closing bracket needs a column, and so does whatever closes an indented prefix.
      const std::int64_t limit = kLineWidth - array_.ndim() - (indent_ > 0 ? 1 : 0);
      const std::size_t newline = text_.rfind('\n');
      const std::size_t column =
          newline == std::string::npos ? indent_ + text_.size() : text_.size() - newline - 1;
      if (static_cast<std::int64_t>(column + word.size()) > limit) {
        trim_end(text_);
        break_line(1, array_.ndim() - 1);
      }
    }
    text_ += word;
  }

  void break_line(int count, int axis) {
    text_.append(count, '\n').append(indent_ + axis + 1, ' ');
  }

  const Array& array_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::string_view separator_;
  // The separator without its trailing spaces.
  std::string mark_;
  int indent_;
  std::string text_;
};

}  // namespace

std::string to_string(const Array& array, std::string_view separator, int indent) {
  if (array.node()->abstract) return concat("traced ", array.type());
  if (array.size() == 0) return "[]";
  if (array.ndim() == 0) return ops::lone_element_text(array);
  return Layout(array, separator, indent).text();
}

std::ostream& operator<<(std::ostream& stream, const Array& array) {
  return stream << to_string(array);
}

}  // namespace frit
