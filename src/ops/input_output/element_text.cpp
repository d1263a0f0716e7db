#include "ops/input_output/element_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "frit/elementwise.h"

namespace frit::ops {
namespace {

// NumPy's defaults.
constexpr int kPrecision = 8;
constexpr double kSmallestPositional = 1e-4;
constexpr double kWidestPositionalRatio = 1e3;

// A finite float's text, cut at the point and after the "e".
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;
};

template <class Float, class... Precision>
Digits digits_of(Float value, std::chars_format format, Precision... precision) {
  std::array<char, 64> buffer{};
  const std::string text(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format, precision...).ptr);
  const std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t point = std::min(text.find('.'), end);
  return {text.substr(0, point), point < end ? text.substr(point + 1, end - point - 1) : "",
          end < text.size() ? text.substr(end + 1) : ""};
}

template <class Float>
Digits short_digits(Float value, std::chars_format format) {
  Digits digits = digits_of(value, format);
  if (digits.fraction.size() <= kPrecision) return digits;
  digits = digits_of(value, format, kPrecision);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

const char* non_finite_text(double value) {
  if (std::isnan(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

template <class Float>
bool needs_exponents(const std::vector<Float>& values) {
  Float least = std::numeric_limits<Float>::infinity();
  Float greatest = 0;
  for (const Float value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  const Float cutoff = sizeof(Float) == 4 ? 1e6 : 1e8;
  return greatest >= cutoff || least < static_cast<Float>(kSmallestPositional) ||
         greatest / least > kWidestPositionalRatio;
}

template <class Float>
std::vector<std::string> float_texts(const std::vector<Float>& values) {
  const bool scientific = needs_exponents(values);
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  std::size_t fraction_width = 0;
  std::size_t exponent_width = 0;
  for (const Float value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits = short_digits(value, format);
    fraction_width = std::max(fraction_width, digits.fraction.size());
    exponent_width = std::max(exponent_width, digits.exponent.size());
  }
  std::vector<std::string> texts;
  for (const Float value : values) {
    if (!std::isfinite(value)) {
      texts.emplace_back(non_finite_text(value));
      continue;
    }
    Digits digits = short_digits(value, format);
    if (scientific) {
      if (digits.fraction.size() < fraction_width)
        digits = digits_of(value, format, static_cast<int>(fraction_width));
      digits.exponent.insert(1, exponent_width - digits.exponent.size(), '0');
    }
    digits.fraction.resize(fraction_width, ' ');
    texts.push_back(
        concat(digits.whole, '.', digits.fraction, scientific ? "e" : "", digits.exponent));
  }
  return texts;
}

template <class Integer>
std::vector<std::string> integer_texts(const std::vector<Integer>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Integer value : values) texts.push_back(concat(value));
  return texts;
}

std::vector<std::string> unaligned_texts(const Array& array) {
  if (wide_dtype(array.dtype()) == DType::Float32) return float_texts(array.to_vector<float>());
  if (array.dtype() == DType::Float64) return float_texts(array.to_vector<double>());
  if (is_signed(array.dtype())) return integer_texts(array.to_vector<std::int64_t>());
  std::vector<std::string> texts = integer_texts(array.to_vector<std::uint64_t>());
  if (array.dtype() == DType::Bool) {
    for (std::string& text : texts) text = text == "0" ? "False" : " True";
  }
  return texts;
}

void align(std::vector<std::string>& texts) {
  std::size_t width = 0;
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
}

std::vector<std::string> complex_texts(const Array& array) {
  std::vector<std::string> texts = element_texts(real(array));
  std::vector<std::string> imags = unaligned_texts(imag(array));
  for (std::string& text : imags) {
    if (text[0] != '-') text.insert(0, "+");
    text.insert(text.find_last_not_of(' ') + 1, "j");
  }
  align(imags);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] += imags[i];
  return texts;
}

template <class Float>
std::string lone_float_text(Float value) {
  if (!std::isfinite(value)) return non_finite_text(value);
  const double cutoff = sizeof(Float) == 4 ? 1e6 : 1e16;
  const bool positional =
      value == 0 || (std::abs(value) >= kSmallestPositional && std::abs(value) < cutoff);
  const auto [whole, fraction, exponent] =
      digits_of(value, positional ? std::chars_format::fixed : std::chars_format::scientific);
  if (positional) return concat(whole, '.', fraction.empty() ? "0" : fraction);
  return concat(whole, fraction.empty() ? "" : ".", fraction, 'e', exponent);
}

// As Python writes one: "2j" or "(1.5-2j)".
std::string lone_complex_text(const Array& scalar) {
  const auto text_of = [](const Array& part) {
    const std::string text = lone_element_text(part);
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  const std::string first = text_of(real(scalar));
  const std::string second = text_of(imag(scalar));
  if (first == "0") return second + "j";
  return concat('(', first, second[0] == '-' ? "" : "+", second, "j)");
}

}  // namespace

std::vector<std::string> element_texts(const Array& array) {
  if (is_complex(array.dtype())) return complex_texts(array);
  std::vector<std::string> texts = unaligned_texts(array);
  align(texts);
  return texts;
}

std::string lone_element_text(const Array& scalar) {
  if (is_complex(scalar.dtype())) return lone_complex_text(scalar);
  if (wide_dtype(scalar.dtype()) == DType::Float32) return lone_float_text(scalar.item<float>());
  if (scalar.dtype() == DType::Float64) return lone_float_text(scalar.item<double>());
  if (scalar.dtype() == DType::Bool) return scalar.item<bool>() ? "True" : "False";
  return is_signed(scalar.dtype()) ? concat(scalar.item<std::int64_t>())
                                   : concat(scalar.item<std::uint64_t>());
}

}  // namespace frit::ops
