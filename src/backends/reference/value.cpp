#include "backends/reference/value.h"

#include "backends/reference/cursor.h"
#include "base/shape_math.h"

namespace frit::reference {

bool View::is_dense() const {
  std::int64_t expected = 1;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (type.shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= type.shape[axis];
  }
  return base != nullptr;
}

View dense_view(const std::byte* data, const Type& type) {
  return {.base = data, .type = type, .strides = row_major_strides(type.shape)};
}

Value allocate(const Type& type) {
  auto buffer = std::make_shared<Buffer>(type.bytes());
  return {.view = dense_view(buffer->data(), type), .buffer = std::move(buffer)};
}

Value dense_copy(const View& view) {
  Value result = allocate(view.type);
  copy_elements(view, result.view);
  return result;
}

}  // namespace frit::reference
