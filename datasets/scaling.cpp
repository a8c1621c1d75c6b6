#include "datasets/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/number.hpp"

namespace kmbench::data {
namespace {

constexpr std::string_view means_mark = "# kmbench --standardize means:";
constexpr std::string_view scales_mark = "# kmbench --standardize scales:";

/// With a scale of 0 for a constant column. Sums are taken about a row of the table, so that such a column's are 0.
template <class Sum>
Scaling moments(const Points& points, std::span<const double> weights, std::size_t step) {
  const std::size_t d = points.d;
  const auto weight = [&](std::size_t i) -> Sum { return weights.empty() ? 1 : weights[i]; };
  const auto origin = static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin());
  std::vector<Sum> means(d);
  std::vector<Sum> squares(d);
  Sum total = 0;
  points.visit([&](const auto* x) {
    const auto value = [&](std::size_t i, std::size_t c) { return Sum{static_cast<double>(x[i * d + c])}; };
    for (std::size_t i = 0; i < points.n; i += step) {
      total += weight(i);
      for (std::size_t c = 0; c < d; ++c) means[c] += weight(i) * (value(i, c) - value(origin, c));
    }
    for (std::size_t c = 0; c < d; ++c) means[c] = value(origin, c) + means[c] / total;
    for (std::size_t i = 0; i < points.n; i += step) {
      for (std::size_t c = 0; c < d; ++c) squares[c] += weight(i) * (value(i, c) - means[c]) * (value(i, c) - means[c]);
    }
  });
  Scaling scaling{{means.begin(), means.end()}};
  for (const Sum sum : squares) scaling.scales.push_back(static_cast<double>(std::sqrt(sum / total)));
  return scaling;
}

std::vector<double> numbers_after(std::string_view mark, std::string_view text) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return {};
  std::string_view line = Lines(text.substr(at + mark.size())).next().value_or("");
  line = line.substr(0, line.find_last_not_of(",;\"") + 1);  // as a spreadsheet pads it
  std::vector<double> numbers;
  for (const std::string_view word : words_of(line)) numbers.push_back(number_in(word).value_or(Number{NAN}).value);
  return numbers;
}

}  // namespace

Table Scaling::applied_to(const Points& points) const {
  require_memory(static_cast<double>(points.n * points.d * sizeof(double)), "standardising the table");
  std::vector<double> values = doubles_of(points);
  for (std::size_t at = 0; at < values.size(); at += points.d) {
    for (std::size_t c = 0; c < points.d; ++c) values[at + c] = (values[at + c] - means[c]) / scales[c];
  }
  return table_of(std::move(values), points.d);
}

void Scaling::undo(std::span<double> rows) const {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const double mean = means[at % means.size()];
    const double value = rows[at] * scales[at % means.size()] + mean;
    // What is left when the two cancel is rounding, and a cluster of zeros should read as 0.
    rows[at] = std::abs(value) <= 0x1p-50 * std::abs(mean) ? 0 : value;
  }
}

Scaling scaling_of(const Points& points, std::span<const double> weights) {
  Scaling scaling = moments<long double>(points, weights, 1);
  std::ranges::replace(scaling.scales, 0.0, 1.0);
  return scaling;
}

std::string scaling_text(const Scaling& scaling) {
  std::string text;
  for (const auto& [mark, values] : {std::pair(means_mark, &scaling.means), std::pair(scales_mark, &scaling.scales)}) {
    if (values->empty()) continue;
    text += mark;
    for (const double value : *values) text += fmt::format(" {}", value);
    text += '\n';
  }
  return text;
}

Scaling saved_scaling(const InputFile& source, std::size_t d) {
  const std::string_view bytes = source.file.bytes;
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const Blob text = wide && extension_of(source.name) != ".raw" ? narrow_text(source.file, source.name) : source.file;
  Scaling scaling{numbers_after(means_mark, text.bytes), numbers_after(scales_mark, text.bytes)};
  if (scaling.means.empty() && scaling.scales.empty()) return scaling;
  if (scaling.means.size() != d || scaling.scales.size() != d ||
      !std::ranges::all_of(scaling.means, [](double mean) { return std::abs(mean) <= max_magnitude; }) ||
      !std::ranges::all_of(scaling.scales, [](double scale) { return scale > 0 && std::isfinite(scale); })) {
    source.fail(
        fmt::format("its lines of --standardize do not give a mean and a positive scale for each of its {} "
                    "columns; save the centres again",
                    d));
  }
  return scaling;
}

std::vector<std::string> uneven_variance(const NamedTable& table) {
  if (table.n < 3 || table.d < 2) return {};
  const std::size_t rows = std::max<std::size_t>(256, (std::size_t{1} << 16) / table.d);
  std::vector<double> variances = moments<double>(table, {}, (table.n / rows) | 1).scales;
  for (double& variance : variances) variance *= variance;
  const auto most = std::ranges::max_element(variances);
  const double share = *most / std::accumulate(variances.begin(), variances.end(), 0.0);
  if (!(share >= 0.95) || std::ranges::count(variances, 0.0) + 1 == std::ssize(variances)) return {};
  const auto c = static_cast<std::size_t>(most - variances.begin());
  return {
      fmt::format("{} holds {:.0f}% of the variance, so the others hardly count; --standardize gives each column "
                  "an equal say",
                  table.names.empty() || table.names[c].empty() ? fmt::format("column {}", c + 1)
                                                                : "the column " + in_quotes(table.names[c]),
                  std::min(std::floor(100 * share), 99.0))};
}

}  // namespace kmbench::data
