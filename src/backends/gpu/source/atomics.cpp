#include "backends/gpu/source/atomics.h"

#include "backends/gpu/source/arithmetic.h"

namespace frit::gpu {
namespace {

using graph::Combine;

// The device's own function for it, or nothing.
std::string_view native_name(bool is_cuda, Combine combine, DType dtype) {
  const int bytes = item_size(dtype);
  if (combine == Combine::Add && bytes >= 4) {
    if (is_cuda) return "atomicAdd";
    return is_float(dtype) ? "" : bytes == 4 ? "atomic_add" : "atom_add";
  }
  if (bytes < 4 || is_float(dtype) || (bytes == 8 && !is_cuda)) return "";
  if (combine == Combine::Minimum) return is_cuda ? "atomicMin" : "atomic_min";
  if (combine == Combine::Maximum) return is_cuda ? "atomicMax" : "atomic_max";
  return "";
}

// An update that would not change a value that has been seen is done, so most updates of an extreme
// only load. In OpenCL 1.2 a load would race with the other threads' updates, so there the loop
// starts from a guess.
void write_exchange_loop(ModuleWriter& module, Code& code, Combine combine, DType dtype,
                         std::string_view space) {
  Arithmetic arithmetic(module, code);
  const int bytes = item_size(dtype);
  const DType word = bytes == 8 ? DType::UInt64 : DType::UInt32;
  const DType raw = integer_dtype(bytes, /*with_sign=*/false);
  const int per_word = item_size(word) / bytes;
  const std::string_view exchange = module.is_cuda() ? "atomicCAS"
                                    : bytes == 8     ? "atom_cmpxchg"
                                                     : "atomic_cmpxchg";
  const std::string pointer = concat(space, value_type(word), '*');
  code.line(pointer, " word = (", pointer, ")elements + position / ", per_word, ';');
  const Value shift = code.define(DType::Int32, "(i32)(position % ", per_word, ") * ", 8 * bytes);
  const Value expected = code.variable(
      "expected", module.is_cuda() ? Value{concat("*(volatile ", pointer, ")word"), word}
                                   : arithmetic.constant(word, 0));
  code.block(
      concat("for (bool is_guess = ", module.is_cuda() ? "false" : "true", ";; is_guess = false)"),
      [&] {
        const Value old = code.define(raw, expected, " >> ", shift);
        const Value updated =
            arithmetic.combine(combine, arithmetic.bitcast(old, dtype), {"value", dtype});
        const Value change = code.define(raw, old, " ^ ", arithmetic.bitcast(updated, raw));
        code.line("if (!is_guess && ", change, " == 0) break;");
        const Value seen = code.define(word, exchange, "(word, ", expected, ", ", expected, " ^ (",
                                       cast(change, word), " << ", shift, "))");
        code.line("if (", seen, " == ", expected, ") break;");
        code.assign(expected, seen);
      });
}

std::string_view pointer_space(const ModuleWriter& module, bool is_shared) {
  return is_shared ? module.spelling().shared_pointer : module.spelling().global_pointer;
}

void write_update(ModuleWriter& module, Code& code, Combine combine, DType dtype, bool is_shared) {
  const std::string_view space = pointer_space(module, is_shared);
  const auto by_exchange = [&] { write_exchange_loop(module, code, combine, dtype, space); };
  const std::string_view native = native_name(module.is_cuda(), combine, dtype);
  if (native.empty()) return by_exchange();
  // CUDA adds only unsigned 64-bit integers, which gives the same bits.
  const bool is_long_sum = dtype == DType::Int64 && combine == Combine::Add;
  const std::string_view type = value_type(is_long_sum ? DType::UInt64 : dtype);
  const std::string call =
      concat(native, "((", space, type, "*)elements + position, (", type, ")value);");
  if (dtype == DType::Float64) {
    code.line("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600");
    by_exchange();
    code.line("#else");
    code.line(call);
    code.line("#endif");
  } else if (dtype == DType::Float32 && !is_shared) {
    // In global memory, CUDA's sum flushes subnormals to zero. An addend of 2^-100 or more rounds
    // a subnormal away, and cannot cancel to one.
    code.block("if (value > -0x1p-100f && value < 0x1p-100f)", by_exchange);
    code.line("else ", call);
  } else {
    code.line(call);
  }
}

}  // namespace

std::string atomic_function(ModuleWriter& module, Combine combine, DType dtype, bool is_shared) {
  if (dtype == DType::Bool) dtype = DType::UInt8;
  if (!module.is_cuda() && item_size(dtype) == 8) {
    module.require("int64 atomics", [] {
      return std::string("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n");
    });
  }
  const std::string name =
      concat(is_shared ? "shared_" : "global_", info(scalar_op(combine)).name, '_', dtype);
  module.require(name, [&] {
    Code code;
    write_update(module, code, combine, dtype, is_shared);
    return concat(module.spelling().inlined_function, "void ", name, '(',
                  pointer_space(module, is_shared), value_type(dtype), "* elements, i64 position, ",
                  value_type(dtype), " value) {\n", code.text(), "}\n");
  });
  return name;
}

}  // namespace frit::gpu
