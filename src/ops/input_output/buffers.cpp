#include "frit/buffers.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/node.h"
#include "ops/manipulation/strided_copy.h"

namespace frit {

Type detail::type_of_elements(const char* operation, DType dtype, std::int64_t count,
                              const std::optional<Shape>& shape) {
  Type type{dtype, shape.value_or(Shape{count})};
  check_representable(type);
  if (type.size() != count) {
    fail(ErrorKind::Value, operation, ": the buffer has ", count, " elements, and shape ",
         type.shape, " needs ", type.size());
  }
  return type;
}

void copy_to(const Array& x, void* data, const Type& type) {
  check_representable(type);
  copy_to(x, data, type, ops::row_major_byte_strides(type));
}

void copy_to(const Array& x, void* data, const Type& type, const Dims& byte_strides) {
  if (x.type() != type) {
    fail(x.dtype() != type.dtype ? ErrorKind::Type : ErrorKind::Value, "copy_to: a ", x.type(),
         " cannot be written into a ", type, ". Use astype, reshape or broadcast_to first");
  }
  if (byte_strides.size() != type.shape.size()) {
    fail(ErrorKind::Value, "copy_to: strides ", byte_strides, " do not match shape ", type.shape);
  }
  std::shared_ptr<const void> elements = x.data();
  // Only borrowed elements can overlap the target.
  if (x.node()->is_stored() && x.node()->storage.buffer->borrowed()) {
    elements = copy_from(elements.get(), type).data();
  }
  ops::copy_strided(type, static_cast<const std::byte*>(elements.get()),
                    ops::row_major_byte_strides(type), static_cast<std::byte*>(data), byte_strides);
}

}  // namespace frit
