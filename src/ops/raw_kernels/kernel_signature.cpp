#include "ops/raw_kernels/kernel_signature.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "base/fail.h"

namespace frit::ops {
namespace {

// They point into the source.
using Tokens = std::vector<std::string_view>;
using TokenSpan = std::span<const std::string_view>;

constexpr int kDeepestAlias = 8;

bool is_among(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

bool has_any(TokenSpan tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(tokens, [&](auto token) { return is_among(token, words); });
}

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// The length of the comment, the literal, the word or the single character that `text` starts with.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (text.starts_with("\\\n")) return 2;
  std::size_t length = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (length < text.size() && text[length] != text[0] && text[length] != '\n')
      length += text[length] == '\\' ? 2 : 1;
    return std::min(length + 1, text.size());
  }
  while (is_word_character(text[0]) && length < text.size() && is_word_character(text[length]))
    ++length;
  return length;
}

// The position of the bracket that closes the one at `open`, or the end.
std::size_t closing(TokenSpan tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    depth += is_among(tokens[i], {"(", "["}) ? 1 : 0;
    if (is_among(tokens[i], {")", "]"}) && --depth == 0) return i;
  }
  return tokens.size();
}

class Source {
 public:
  explicit Source(std::string_view text) {
    Tokens directive;
    while (!text.empty()) {
      const std::string_view token = text.substr(0, token_length(text));
      text.remove_prefix(token.size());
      if (token == "\n") add_directive(std::exchange(directive, {}));
      const bool is_blank = std::isspace(static_cast<unsigned char>(token[0])) != 0 ||
                            token.starts_with("//") || token.starts_with("/*") || token[0] == '\\';
      if (!is_blank) (token == "#" || !directive.empty() ? directive : code_).push_back(token);
    }
    for (auto token = code_.begin(); token != code_.end(); ++token) {
      if (is_among(*token, {"typedef", "using"}))
        add_type_alias({token, std::find(token, code_.end(), ";")});
    }
  }

  TokenSpan code() const { return code_; }

  Tokens expanded(TokenSpan tokens, int depth = 0) const {
    Tokens result;
    for (const std::string_view token : tokens) {
      const auto alias = aliases_.find(token);
      if (alias == aliases_.end() || !alias->second || depth == kDeepestAlias) {
        result.push_back(token);
        continue;
      }
      const Tokens meaning = expanded(*alias->second, depth + 1);
      // Before a pointer's typedef, const is about the pointer and not its elements.
      if (has_any(meaning, {"*"})) std::erase(result, "const");
      result.insert(result.end(), meaning.begin(), meaning.end());
    }
    return result;
  }

 private:
  void add_directive(const Tokens& tokens) {
    if (tokens.size() < 3 || tokens[1] != "define") return;
    const bool has_parameters = tokens.size() > 3 && tokens[3].data() == tokens[2].end();
    if (!has_parameters) add_alias(tokens[2], TokenSpan(tokens).subspan(3));
  }

  void add_type_alias(TokenSpan tokens) {
    if (tokens.size() < 3 || has_any(tokens, {"{", "(", ","})) return;
    if (tokens[0] == "typedef")
      return add_alias(tokens.back(), tokens.subspan(1, tokens.size() - 2));
    if (tokens[2] == "=") add_alias(tokens[1], tokens.subspan(3));
  }

  void add_alias(std::string_view name, TokenSpan meaning) {
    const Tokens tokens(meaning.begin(), meaning.end());
    const auto [known, is_new] = aliases_.try_emplace(name, tokens);
    if (!is_new && known->second != tokens) known->second.reset();
  }

  Tokens code_;
  /// No value for a name with two meanings, between which only the preprocessor can choose.
  std::map<std::string_view, std::optional<Tokens>> aliases_;
};

std::optional<DType> named_dtype(std::string_view word) {
  using enum DType;
  static const std::map<std::string_view, DType> kNames = {
      {"bool", Bool},        {"float", Float32},   {"double", Float64},  {"char", Int8},
      {"short", Int16},      {"int", Int32},       {"long", Int64},      {"longlong", Int64},
      {"uchar", UInt8},      {"ushort", UInt16},   {"uint", UInt32},     {"ulong", UInt64},
      {"int8_t", Int8},      {"int16_t", Int16},   {"int32_t", Int32},   {"int64_t", Int64},
      {"uint8_t", UInt8},    {"uint16_t", UInt16}, {"uint32_t", UInt32}, {"uint64_t", UInt64},
      {"ulonglong", UInt64}, {"size_t", UInt64},   {"ptrdiff_t", Int64}, {"half", UInt16},
      {"__half", UInt16}};
  const auto known = kNames.find(word);
  return known == kNames.end() ? std::nullopt : std::optional(known->second);
}

// `words` are a type without its qualifiers, and perhaps the parameter's name.
std::optional<DType> dtype_in(TokenSpan words, bool is_pointer) {
  if (words.empty()) return std::nullopt;
  if (is_among(words[0], {"unsigned", "signed", "char", "short", "int", "long"})) {
    int bytes = has_any(words, {"long"}) ? 8 : 4;
    if (has_any(words, {"char", "short"})) bytes = has_any(words, {"char"}) ? 1 : 2;
    return integer_dtype(bytes, !has_any(words, {"unsigned"}));
  }
  // A pointer to vectors, such as float4, takes an array of their elements.
  const std::string_view type = words[0];
  return named_dtype(is_pointer ? type.substr(0, type.find_last_not_of("0123456789") + 1) : type);
}

KernelParameter read_parameter(const Source& source, TokenSpan written, std::string_view kernel,
                               device::Dialect dialect) {
  KernelParameter parameter{.text = {written.front().begin(), written.back().end()}};
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorKind::Value, "RawKernel: cannot pass `", parameter.text, "` to ", kernel, ": ",
         reason);
  };
  Tokens tokens = source.expanded(written);
  tokens.erase(std::ranges::find(tokens, "="), tokens.end());
  const bool is_opencl = dialect == device::Dialect::OpenCl;
  if (is_opencl && has_any(tokens, {"__local", "local"}))
    refuse("declare local memory inside the kernel");
  if (has_any(tokens, {"&"}) || std::ranges::count(tokens, "*") > 1)
    refuse("make it a pointer to elements, or a number");

  const auto mark =
      std::ranges::find_if(tokens, [](auto each) { return is_among(each, {"*", "["}); });
  parameter.is_pointer = mark != tokens.end();
  tokens.erase(mark, tokens.end());
  const bool is_const =
      has_any(tokens, {"const"}) || (is_opencl && has_any(tokens, {"__constant", "constant"}));
  parameter.is_written = parameter.is_pointer && !is_const;
  std::erase_if(tokens, [](std::string_view token) {
    return is_among(token, {"const", "volatile", "__global", "global", "__constant", "constant",
                            "__private", "private", "__grid_constant__", "cuda", "std", ":"});
  });
  parameter.dtype = dtype_in(tokens, parameter.is_pointer);
  if (!parameter.dtype && !parameter.is_pointer) refuse("give it a plain number type");
  return parameter;
}

std::vector<KernelParameter> read_parameters(const Source& source, TokenSpan list,
                                             std::string_view kernel, device::Dialect dialect) {
  std::vector<KernelParameter> parameters;
  if (list.size() == 1 && list[0] == "void") return parameters;
  std::size_t first = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    if (i < list.size() && list[i] == "(") i = std::min(closing(list, i), list.size() - 1);
    if (i < list.size() && list[i] != ",") continue;
    if (i > first)
      parameters.push_back(read_parameter(source, list.subspan(first, i - first), kernel, dialect));
    first = i + 1;
  }
  return parameters;
}

struct Declaration {
  /// What comes before the name.
  TokenSpan head;
  std::string_view name;
  TokenSpan parameters;
  bool has_body;
};

std::vector<Declaration> find_kernels(const Source& source, device::Dialect dialect) {
  const TokenSpan code = source.code();
  const auto is_kernel = [&](TokenSpan head) {
    const Tokens words = source.expanded(head);
    return has_any(words, {"void"}) &&
           (dialect == device::Dialect::Cuda ? has_any(words, {"__global__"})
                                             : has_any(words, {"__kernel", "kernel"}));
  };
  std::vector<Declaration> found;
  std::size_t start = 0;
  for (std::size_t i = 0; i + 1 < code.size(); ++i) {
    if (is_among(code[i], {";", "{", "}"})) start = i + 1;
    if (code[i + 1] != "(" || start > i) continue;
    const std::size_t close = closing(code, i + 1);
    const TokenSpan head = code.subspan(start, i - start);
    if (close + 1 < code.size() && is_among(code[close + 1], {"{", ";"}) && is_kernel(head))
      found.push_back({head, code[i], code.subspan(i + 2, close - i - 2), code[close + 1] == "{"});
    i = close;
  }
  return found;
}

// Without C linkage, a CUDA kernel's symbol would spell out its parameters' types.
std::string with_c_linkage(std::string_view text, const Source& source,
                           std::span<const Declaration> declarations) {
  std::string result(text);
  for (std::size_t i = declarations.size(); i-- > 0;) {
    const TokenSpan head = declarations[i].head;
    if (has_any(source.expanded(head), {"extern"})) continue;
    for (const std::string_view token : head) {
      if (token == "static")
        result.replace(token.data() - text.data(), token.size(), token.size(), ' ');
    }
    result.insert(head.front().data() - text.data(), "extern \"C\" ");
  }
  return result;
}

}  // namespace

KernelSignature read_signature(std::string_view text, std::string_view name,
                               device::Dialect dialect) {
  const Source source(text);
  const std::vector<Declaration> kernels = find_kernels(source, dialect);
  // C linkage also takes a kernel out of its namespace.
  KernelSignature signature{.symbol = std::string(name.substr(name.rfind(':') + 1))};
  std::vector<Declaration> named;
  bool is_defined = false;
  for (const Declaration& kernel : kernels) {
    if (kernel.name != signature.symbol.substr(0, signature.symbol.find('<'))) continue;
    if (has_any(kernel.head, {"template"})) {
      fail(ErrorKind::Value, "RawKernel: ", kernel.name, " is a template. Make it a __device__ ",
           "function, and call it from a plain kernel");
    }
    named.push_back(kernel);
    if (!kernel.has_body) continue;
    auto parameters = read_parameters(source, kernel.parameters, name, dialect);
    if (std::exchange(is_defined, true) && parameters != signature.parameters) {
      fail(ErrorKind::Value, "RawKernel: the source has several kernels named ", name,
           ", with different parameters. Give each its own name");
    }
    signature.parameters = std::move(parameters);
  }
  if (!is_defined) {
    const std::string names = join(kernels, ", ", [](const auto& each) { return each.name; });
    const bool is_cuda = dialect == device::Dialect::Cuda;
    fail(ErrorKind::Value, "RawKernel: the source defines no ", is_cuda ? "__global__" : "__kernel",
         " function named ", name, names.empty() ? "" : ". It has ", names);
  }
  signature.source =
      dialect == device::Dialect::Cuda ? with_c_linkage(text, source, named) : std::string(text);
  return signature;
}

}  // namespace frit::ops
