// A case as results name it: a list of plain values.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kmbench::bench {

using Scalar = std::variant<bool, double, std::string>;
using Fields = std::vector<std::pair<std::string, Scalar>>;

/// Null when there is no such field.
const Scalar* find_field(const Fields& fields, std::string_view name);

/// 0 when there is no such number.
double number_in(const Fields& fields, std::string_view name);

/// n d k: the steps of one round of the plainest algorithm.
double work_in(const Fields& job);

/// Whether `fields` has every value that `filter` has.
bool matches(const Fields& fields, const Fields& filter);
inline bool same_fields(const Fields& a, const Fields& b) { return a.size() == b.size() && matches(a, b); }

/// In order of name, so that the same fields are equal as a key.
Fields sorted(Fields fields);

std::string scalar_text(const Scalar& value);

/// Such as "n=8192 k=4".
std::string fields_text(const Fields& fields);

/// The values that all the cases have in common.
Fields common_fields(const std::vector<Fields>& cases);

/// The fields that are not in `common`.
Fields other_fields(const Fields& fields, const Fields& common);

/// The fields that have one of the names, and those that have none of them.
Fields fields_named(Fields fields, const std::vector<std::string>& names);
Fields fields_not_named(Fields fields, const std::vector<std::string>& names);

}  // namespace kmbench::bench
