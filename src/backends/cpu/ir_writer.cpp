#include "backends/cpu/ir_writer.h"

#include <algorithm>

namespace frit::cpu {
namespace {

std::string vector_of(const std::string& element, int width) {
  return width == 1 ? element : concat('<', width, " x ", element, '>');
}

std::string splat_text(const Value& scalar, int width, const std::string& single,
                       const std::string& result) {
  const std::string type = value_type(scalar.dtype, width);
  return concat("  ", single, " = insertelement ", type, " undef, ", scalar.typed(), ", i32 0\n  ",
                result, " = shufflevector ", type, ' ', single, ", ", type, " undef, <", width,
                " x i32> zeroinitializer\n");
}

}  // namespace

std::string value_type(DType dtype, int width) {
  if (is_float(dtype)) return vector_of(dtype == DType::Float32 ? "float" : "double", width);
  return vector_of(dtype == DType::Bool ? "i1" : concat('i', 8 * item_size(dtype)), width);
}

std::string memory_type(DType dtype, int width) {
  return value_type(dtype == DType::Bool ? DType::UInt8 : dtype, width);
}

std::string Value::type() const { return value_type(dtype, width); }

Value scalar_constant(DType dtype, Bits bits) {
  if (dtype == DType::Bool) return {bits != 0 ? "true" : "false", dtype};
  const DType integer = integer_dtype(item_size(dtype), true);
  const std::string digits = scalar_text(integer, bits);
  if (!is_float(dtype)) return {digits, dtype};
  return {concat("bitcast (", value_type(integer), ' ', digits, " to ", value_type(dtype), ')'),
          dtype};
}

void ModuleWriter::require(const std::string& name, FunctionRef<std::string()> define) {
  const auto [entry, is_new] = globals_.try_emplace(name);
  if (is_new) entry->second = define();
}

std::string ModuleWriter::finish() const {
  std::string text;
  for (const auto& [name, definition] : globals_) append(text, definition, '\n');
  const int bits = 8 * machine_.vector_bytes;
  append(text, R"(attributes #0 = { nounwind "min-legal-vector-width"=")", bits,
         R"(" "prefer-vector-width"=")", bits, "\" }\n",
         "!0 = !{!\"branch_weights\", i32 1, i32 2000}\n!1 = !{i32 1}\n");
  return text;
}

Value FunctionWriter::binary(std::string_view instruction, const Value& left, const Value& right) {
  const bool compares = instruction.substr(1).starts_with("cmp");
  return {define(instruction, ' ', left.typed(), ", ", right.name),
          compares ? DType::Bool : left.dtype, left.width};
}

Value FunctionWriter::cast(std::string_view instruction, const Value& value, DType to) {
  return {define(instruction, ' ', value.typed(), " to ", value_type(to, value.width)), to,
          value.width};
}

Value FunctionWriter::select(const Value& condition, const Value& if_true, const Value& if_false) {
  return {define("select ", condition.typed(), ", ", if_true.typed(), ", ", if_false.typed()),
          if_true.dtype, if_true.width};
}

Value FunctionWriter::minimum(const Value& left, const Value& right) {
  return select(binary("icmp slt", left, right), left, right);
}

Value FunctionWriter::constant(DType dtype, Bits bits, int width) {
  if (width == 1) return scalar_constant(dtype, bits);
  const auto [entry, is_new] = constants_.try_emplace({dtype, bits, width});
  if (is_new) {
    entry->second = {fresh_name(), dtype, width};
    entry_ += splat_text(scalar_constant(dtype, bits), width, fresh_name(), entry->second.name);
  }
  return entry->second;
}

Value FunctionWriter::splat(const Value& value, int width) {
  if (value.width == width) return value;
  Value result{fresh_name(), value.dtype, width};
  body_ += splat_text(value, width, fresh_name(), result.name);
  return result;
}

Value FunctionWriter::shuffle(const Value& first, const Value& second, int width,
                              FunctionRef<int(int)> pick) {
  if (first.width == 1) {
    return shuffle(splat(first, 2), splat(second, 2), width, [&](int i) { return 2 * pick(i); });
  }
  if (width == 1) {
    return lane(pick(0) < first.width ? first : second, number(pick(0) % first.width));
  }
  std::string picks;
  for (int i = 0; i < width; ++i) append(picks, i == 0 ? "i32 " : ", i32 ", pick(i));
  return {define("shufflevector ", first.typed(), ", ", second.typed(), ", <", width, " x i32> <",
                 picks, '>'),
          first.dtype, width};
}

Value FunctionWriter::lane(const Value& vector, const Value& index) {
  if (vector.width == 1) return vector;
  return {define("extractelement ", vector.typed(), ", ", index.typed()), vector.dtype};
}

Value FunctionWriter::any(const Value& condition) {
  if (condition.width == 1) return condition;
  const std::string bits = define("bitcast ", condition.typed(), " to i", condition.width);
  return {define("icmp ne i", condition.width, ' ', bits, ", 0"), DType::Bool};
}

std::string FunctionWriter::call(
    std::string_view result_type, const std::string& function,
    std::span<const std::pair<std::string, std::string>> typed_arguments) {
  module_.require(function, [&] {
    return concat("declare ", result_type, ' ', function, '(',
                  join(typed_arguments, ", ", [](const auto& each) { return each.first; }), ')');
  });
  const std::string text =
      concat("call ", result_type, ' ', function, '(',
             join(typed_arguments, ", ",
                  [](const auto& each) { return concat(each.first, ' ', each.second); }),
             ')');
  if (result_type != "void") return define(text);
  line(text);
  return {};
}

std::string FunctionWriter::allocate(std::string_view type) {
  std::string name = fresh_name();
  append(entry_, "  ", name, " = alloca ", type, ", align ", module_.machine().vector_bytes, '\n');
  return name;
}

std::string FunctionWriter::allocate(DType dtype, std::int64_t count) {
  const std::string type =
      concat('[', std::max<std::int64_t>(count, 1), " x ", memory_type(dtype), ']');
  const std::string array = allocate(type);
  std::string name = fresh_name();
  append(entry_, "  ", name, " = bitcast ", type, "* ", array, " to ", memory_type(dtype), "*\n");
  return name;
}

std::string FunctionWriter::element_address(const std::string& elements, DType dtype,
                                            const Value& position) {
  const std::string type = memory_type(dtype);
  return define("getelementptr ", type, ", ", type, "* ", elements, ", ", position.typed());
}

Value FunctionWriter::load(const std::string& address, DType dtype, int width,
                           std::string_view alias_tag) {
  const std::string type = memory_type(dtype, width);
  const std::string pointer =
      width == 1 ? address
                 : define("bitcast ", memory_type(dtype), "* ", address, " to ", type, '*');
  const std::string loaded =
      define("load ", type, ", ", type, "* ", pointer, ", align ", item_size(dtype), alias_tag);
  if (dtype != DType::Bool) return {loaded, dtype, width};
  return binary("icmp ne", {loaded, DType::UInt8, width}, {"zeroinitializer"});
}

Value FunctionWriter::load_at_entry(const std::string& global, DType dtype) {
  Value value{fresh_name(), dtype};
  append(entry_, "  ", value.name, " = load ", value.type(), ", ", value.type(), "* ", global,
         '\n');
  return value;
}

void FunctionWriter::store(const std::string& address, const Value& value, bool bypasses_cache,
                           std::string_view alias_tag) {
  const Value stored = value.dtype == DType::Bool ? cast("zext", value, DType::UInt8) : value;
  const std::string type = stored.type();
  const std::string pointer = value.width == 1 ? address
                                               : define("bitcast ", memory_type(value.dtype), "* ",
                                                        address, " to ", type, '*');
  const int alignment = bypasses_cache ? module_.machine().vector_bytes : item_size(value.dtype);
  line("store ", stored.typed(), ", ", type, "* ", pointer, ", align ", alignment,
       bypasses_cache ? ", !nontemporal !1" : "", alias_tag);
}

Slot FunctionWriter::slot(const Value& initial) {
  Slot made{allocate(initial.type()), initial.dtype, initial.width};
  set(made, initial);
  return made;
}

Slot FunctionWriter::named_slot(const std::string& name, const Value& initial) {
  if (!named_slots_.contains(name)) {
    const std::string address = allocate(initial.type());
    append(entry_, "  store ", initial.typed(), ", ", initial.type(), "* ", address, '\n');
    named_slots_.emplace(name, Slot{address, initial.dtype, initial.width});
  }
  return named_slots_.at(name);
}

Value FunctionWriter::get(const Slot& slot) {
  const std::string type = value_type(slot.dtype, slot.width);
  return {define("load ", type, ", ", type, "* ", slot.address, ", align 1"), slot.dtype,
          slot.width};
}

void FunctionWriter::set(const Slot& slot, const Value& value) {
  line("store ", value.typed(), ", ", value.type(), "* ", slot.address, ", align 1");
}

void FunctionWriter::begin_block(const std::string& label) {
  append(body_, label.substr(1), ":\n");
}

void FunctionWriter::when(const Value& condition, FunctionRef<void()> body, bool is_rare) {
  const std::string inside = fresh_name();
  const std::string after = fresh_name();
  line("br ", condition.typed(), ", label ", inside, ", label ", after,
       is_rare ? ", !prof !0" : "");
  begin_block(inside);
  body();
  line("br label ", after);
  begin_block(after);
}

void FunctionWriter::repeat_while(FunctionRef<Value()> condition, FunctionRef<void()> body) {
  const std::string inside = fresh_name();
  const std::string after = fresh_name();
  line("br ", condition().typed(), ", label ", inside, ", label ", after);
  begin_block(inside);
  body();
  line("br ", condition().typed(), ", label ", inside, ", label ", after);
  begin_block(after);
}

void FunctionWriter::count(const Value& begin, const Value& end, std::int64_t step,
                           FunctionRef<void(const Value&)> body) {
  const Slot counter = slot(begin);
  repeat_while([&] { return binary("icmp slt", get(counter), end); },
               [&] {
                 const Value index = get(counter);
                 body(index);
                 set(counter, binary("add nsw", index, number(step)));
               });
}

void FunctionWriter::leave(std::string_view instruction) {
  line(instruction);
  begin_block(fresh_name());
}

std::string FunctionWriter::finish(std::string_view signature, std::string_view last_line) const {
  return concat("define ", signature, " #0 {\n", entry_, body_, "  ", last_line, "\n}\n");
}

}  // namespace frit::cpu
