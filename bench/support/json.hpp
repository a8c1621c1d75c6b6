// JSON for the few files that read and write it. The header is heavy, so everything else uses plain structs.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "bench/support/fields.hpp"
#include "bench/support/names.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {

using Json = nlohmann::ordered_json;

/// Text that is not UTF-8 is mended and not refused, since workers' messages can hold anything.
inline std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The library copies and prints by recursion, so a deep value would overflow the stack.
inline void require_shallow(std::string_view text) {
  constexpr int deepest = 200;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (!quoted) depth += int{letter == '[' || letter == '{'} - int{letter == ']' || letter == '}'};
    if (depth > deepest) throw InputError(fmt::format("its JSON is nested more than the limit of {} deep", deepest));
  }
}

/// Runs `read` on the parsed text, and puts `name` before any complaint.
template <class Read>
auto read_json(std::string_view text, std::string_view name, const Read& read) {
  try {
    require_shallow(text);
    return read(Json::parse(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("{}: {}", name, message.substr(message.find("] ") + 2)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

template <class T>
T converted(const Json& json, std::string_view key) {
  if constexpr (std::is_enum_v<T>) {
    return named<T>(converted<std::string>(json, key), key);
  } else {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      // JSON's 1e3 is a floating-point number. Up to 2^53 it is exact.
      const double real = json.is_number_float() ? json.get<double>() : -1;
      if (!json.is_number_unsigned() && (real < 0 || real > 0x1p53 || real != std::trunc(real))) {
        throw InputError(fmt::format("\"{}\" is {}; it must be a whole number, 0 or more", key, text_of(json)));
      }
      if (constexpr std::uint64_t most = std::numeric_limits<T>::max(); json.get<std::uint64_t>() > most) {
        throw InputError(fmt::format("\"{}\" is {}, and the limit is {}", key, text_of(json), most));
      }
    }
    try {
      return json.get<T>();
    } catch (const Json::type_error& error) {
      const std::string_view message = error.what();
      throw InputError(fmt::format("\"{}\": {}", key, message.substr(message.find("] ") + 2)));
    }
  }
}

/// An enumeration is written as its word.
template <class T>
Json json_from(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return word_for(value);
  } else {
    return value;
  }
}

/// Leaves `value` as it is when the key is missing or null.
template <class T>
void read_key(const Json& object, const char* key, T& value) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null())
    value = converted<T>(*found, key);
}

template <class T>
void read_key(const Json& object, const char* key, std::optional<T>& value) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null())
    value = converted<T>(*found, key);
}

template <class T>
T required(const Json& object, const char* key) {
  if (!object.contains(key)) throw InputError(fmt::format("\"{}\" is missing", key));
  return converted<T>(object.at(key), key);
}

/// A single value counts as a list of one.
inline Json as_array(const Json& json) { return json.is_array() ? json : Json::array({json}); }

/// A mistyped key would otherwise be ignored in silence.
inline void require_keys(const Json& object, const std::vector<std::string>& known, std::string_view what) {
  if (!object.is_object()) throw InputError(fmt::format("{} must be a JSON object", what));
  for (const auto& item : object.items()) index_of(item.key(), known, "key");
}

/// Whole numbers are written without a fraction.
inline Json json_of(double number) {
  return number == std::trunc(number) && std::abs(number) < 0x1p53 ? Json(static_cast<std::int64_t>(number))
                                                                   : Json(number);
}
inline Json json_of(const std::optional<double>& number) { return number ? json_of(*number) : Json(); }
inline Json json_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

inline Scalar scalar_of(const Json& json, std::string_view key) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number()) return json.get<double>();
  return converted<std::string>(json, key);
}

inline Fields fields_of(const Json& object) {
  Fields fields;
  for (const auto& item : object.items()) fields.emplace_back(item.key(), scalar_of(item.value(), item.key()));
  return fields;
}

inline Json scalar_json(const Scalar& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? json_of(*number) : std::visit([](const auto& held) { return Json(held); }, value);
}

inline Json json_of(const Fields& fields) {
  Json object = Json::object();
  for (const auto& [name, value] : fields) object[name] = scalar_json(value);
  return object;
}

}  // namespace kmbench::bench
