#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backends/cpu/machine.h"
#include "base/function_ref.h"
#include "base/scalar.h"
#include "base/text.h"

/// LLVM IR as text, which every supported version parses alike. Pointers are typed for LLVM 14.
namespace frit::cpu {

/// One element if `width` is 1, else a vector of that many.
struct Value {
  std::string name;
  DType dtype = DType::Int64;
  int width = 1;

  std::string type() const;
  /// The type, then the name, as an operand is written.
  std::string typed() const { return concat(type(), ' ', name); }
};

std::string value_type(DType dtype, int width = 1);
/// As `value_type`, but a Bool is a byte.
std::string memory_type(DType dtype, int width = 1);
Value scalar_constant(DType dtype, Bits bits);
inline Value number(std::int64_t value) { return {concat(value)}; }

class ModuleWriter {
 public:
  ModuleWriter(Machine machine, bool fast_math)
      : machine_(std::move(machine)), fast_math_(fast_math) {}

  const Machine& machine() const { return machine_; }
  bool fast_math() const { return fast_math_; }

  /// Adds the definition or declaration of `name`, made by `define`, unless there is one.
  void require(const std::string& name, FunctionRef<std::string()> define);
  std::string fresh_name(std::string_view stem) { return concat('@', stem, next_name_++); }
  std::string finish() const;

 private:
  Machine machine_;
  bool fast_math_;
  int next_name_ = 0;
  std::map<std::string, std::string> globals_;
};

/// Mutable state lives in stack slots, which LLVM turns into registers.
struct Slot {
  std::string address;
  DType dtype;
  int width;
};

class FunctionWriter {
 public:
  explicit FunctionWriter(ModuleWriter& module) : module_(module) {}

  ModuleWriter& module() { return module_; }

  template <class... Pieces>
  void line(const Pieces&... pieces) {
    append(body_, "  ", pieces..., '\n');
  }
  /// Adds an instruction, and returns the name of its result.
  template <class... Pieces>
  std::string define(const Pieces&... pieces) {
    std::string name = fresh_name();
    line(name, " = ", pieces...);
    return name;
  }

  /// An LLVM instruction, such as "add" or "icmp slt", on two values of one type.
  Value binary(std::string_view instruction, const Value& left, const Value& right);
  Value cast(std::string_view instruction, const Value& value, DType to);
  Value select(const Value& condition, const Value& if_true, const Value& if_false);
  Value minimum(const Value& left, const Value& right);
  Value constant(DType dtype, Bits bits, int width);
  Value splat(const Value& value, int width);
  /// Lane i of the result is lane `pick(i)` of `first` followed by `second`.
  Value shuffle(const Value& first, const Value& second, int width, FunctionRef<int(int)> pick);
  Value lane(const Value& vector, const Value& index);
  Value any(const Value& condition);
  /// Calls an intrinsic or an outside function, declaring it if need be.
  std::string call(std::string_view result_type, const std::string& function,
                   std::span<const std::pair<std::string, std::string>> typed_arguments);

  /// Stack space for `count` elements.
  std::string allocate(DType dtype, std::int64_t count);
  std::string allocate(std::string_view type);
  /// `elements` points to a `memory_type`.
  std::string element_address(const std::string& elements, DType dtype, const Value& position);
  Value load(const std::string& address, DType dtype, int width = 1,
             std::string_view alias_tag = {});
  /// Loads a global that never changes, once for the whole function.
  Value load_at_entry(const std::string& global, DType dtype);
  void store(const std::string& address, const Value& value, bool bypasses_cache = false,
             std::string_view alias_tag = {});

  Slot slot(const Value& initial);
  /// The one slot of the function with this name, which holds `initial` at its entry.
  Slot named_slot(const std::string& name, const Value& initial);
  Value get(const Slot& slot);
  void set(const Slot& slot, const Value& value);

  void when(const Value& condition, FunctionRef<void()> body, bool is_rare = false);
  /// `condition` is written twice, before the first step and after each.
  void repeat_while(FunctionRef<Value()> condition, FunctionRef<void()> body);
  void count(const Value& begin, const Value& end, std::int64_t step,
             FunctionRef<void(const Value&)> body);

  /// Ends the block with a jump or a return.
  void leave(std::string_view instruction);

  /// `signature` is what comes between "define" and the attributes.
  std::string finish(std::string_view signature, std::string_view last_line) const;

  std::string fresh_name() { return concat("%t", next_name_++); }
  void begin_block(const std::string& label);

 private:
  ModuleWriter& module_;
  std::string entry_;
  std::string body_;
  int next_name_ = 0;
  std::map<std::string, Slot> named_slots_;
  std::map<std::tuple<DType, Bits, int>, Value> constants_;
};

}  // namespace frit::cpu
