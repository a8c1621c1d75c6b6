#include "bench/support/fields.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kmbench::bench {

const Scalar* find_field(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Fields::value_type::first);
  return found == fields.end() ? nullptr : &found->second;
}

double number_in(const Fields& fields, std::string_view name) {
  const auto* number = std::get_if<double>(find_field(fields, name));
  return number != nullptr ? *number : 0;
}

double work_in(const Fields& job) {
  return number_in(job, "n") * number_in(job, "d") * std::max(number_in(job, "k"), 1.0);
}

bool matches(const Fields& fields, const Fields& filter) {
  return std::ranges::all_of(filter, [&](const auto& wanted) {
    const Scalar* value = find_field(fields, wanted.first);
    return value != nullptr && *value == wanted.second;
  });
}

Fields sorted(Fields fields) {
  std::ranges::sort(fields, {}, &Fields::value_type::first);
  return fields;
}

std::string scalar_text(const Scalar& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

std::string fields_text(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += (text.empty() ? "" : " ") + (name == "dataset" ? "" : name + "=") + scalar_text(value);
  }
  return text;
}

Fields common_fields(const std::vector<Fields>& cases) {
  Fields common = cases.empty() ? Fields() : cases.front();
  for (const Fields& fields : cases)
    std::erase_if(common, [&](const auto& field) { return !matches(fields, {field}); });
  return common;
}

Fields other_fields(const Fields& fields, const Fields& common) {
  Fields rest = fields;
  std::erase_if(rest, [&](const auto& field) { return matches(common, {field}); });
  return rest;
}

Fields fields_named(Fields fields, const std::vector<std::string>& names) {
  std::erase_if(fields, [&](const auto& field) { return std::ranges::count(names, field.first) == 0; });
  return fields;
}

Fields fields_not_named(Fields fields, const std::vector<std::string>& names) {
  std::erase_if(fields, [&](const auto& field) { return std::ranges::count(names, field.first) > 0; });
  return fields;
}

}  // namespace kmbench::bench
