#include "bench/compare/report.hpp"

#include <fmt/core.h>

#include "bench/record/tables.hpp"

namespace kmbench::bench {
namespace {

constexpr Words<12> fate_words{"BROKEN",       "VANISHED", "WORSE",   "SLOWER", "UNDECIDED", "inconclusive",
                               "still broken", "untested", "dropped", "faster", "new",       "same"};

std::string fate_text(Fate fate) { return std::string(fate_words.at(static_cast<std::size_t>(fate))); }
std::string time_text(const std::optional<double>& seconds) { return seconds ? seconds_text(*seconds) : ""; }

std::string tally_text(const Comparison& comparison) {
  Strings parts;
  for (std::size_t fate = 0; fate < fate_words.size(); ++fate) {
    if (const std::size_t count = comparison.count(static_cast<Fate>(fate)); count > 0) {
      parts.push_back(fmt::format("{} {}", count, fate_words.at(fate)));
    }
  }
  return parts.empty() ? "no rows" : joined(parts, ", ");
}

std::string rule_text(const Comparison& comparison, const CompareOptions& options) {
  std::string text = fmt::format(
      "Ratios are of {} time, new over old. A row is slower when its ratio is past {}% and its 95% interval is above "
      "1.",
      options.phase, options.threshold);
  if (comparison.count(Fate::undecided) > 0) {
    text += " An undecided row is past that with too few samples to test: measure it with 6 or more repetitions.";
  }
  return text;
}

/// Markdown that shows the text as it is. Only as code is it safe from GitHub's links and mentions too.
std::string code(std::string_view raw) {
  const std::string text = printable(raw);
  if (text.find_first_not_of(' ') == std::string::npos) return {};
  if (text.find_first_of("`|\\<") == std::string::npos) return '`' + text + '`';
  std::string escaped;
  for (const char byte : text) {
    const bool special = std::string_view("`|\\<>&*_~[]!$@:.").find(byte) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(byte)) : std::string(1, byte);
  }
  return "<code>" + escaped + "</code>";
}

Strings cells_of(const Change& change, const Fields& common) {
  return {fields_text(other_fields(change.job, common)),
          change.label,
          time_text(change.before),
          time_text(change.after),
          change.ratio ? ratio_text(*change.ratio) : "",
          fate_text(change.fate),
          joined(change.remarks, "; ")};
}

std::string experiment_text(const Comparison& comparison, const std::string& experiment) {
  std::vector<Fields> cases;
  for (const Change& change : comparison.changes) {
    if (change.experiment == experiment) cases.push_back(change.job);
  }
  const Fields common = common_fields(cases);
  std::vector<Strings> lines;
  for (const Change& change : comparison.changes) {
    if (change.experiment == experiment) lines.push_back(cells_of(change, common));
  }
  return printable(experiment + (common.empty() ? "" : ": ") + fields_text(common)) + '\n' +
         table_text({"case", "implementation", "old", "new", "ratio (95%)", "", ""}, "llrrlll", lines) + '\n';
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const CompareOptions& options) {
  if (comparison.changes.empty()) return {};
  Strings experiments;
  for (const Change& change : comparison.changes) add_once(experiments, change.experiment);
  std::string text;
  for (const std::string& experiment : experiments) text += experiment_text(comparison, experiment);
  return text + rule_text(comparison, options) + '\n' + tally_text(comparison) + '\n';
}

std::string comparison_markdown(const Comparison& comparison, const CompareOptions& options) {
  std::string text =
      fmt::format("### kmbench: {}\n\n", comparison.obstacle.empty() ? tally_text(comparison) : "no comparison");
  if (!comparison.obstacle.empty()) text += code(comparison.obstacle) + "\n\n";
  for (const std::string& notice : comparison.notices) text += "Note: " + code(notice) + "\n\n";

  std::string notable;
  std::string others;
  for (std::size_t fate = 0; fate < fate_words.size(); ++fate) {
    for (const Change& change : comparison.changes) {
      if (change.fate != static_cast<Fate>(fate)) continue;
      Strings cells = cells_of(change, {});
      cells.insert(cells.begin(), change.experiment);
      for (std::string* cell : {&cells[0], &cells[1], &cells[2], &cells.back()}) *cell = code(*cell);
      (change.fate == Fate::same ? others : notable) += "| " + joined(cells, " | ") + " |\n";
    }
  }
  const std::string head =
      "| experiment | case | implementation | old | new | ratio (95%) | result | remarks |\n"
      "|---|---|---|--:|--:|---|---|---|\n";
  if (!notable.empty()) text += head + notable + '\n';
  if (!others.empty()) text += "<details><summary>Unchanged rows</summary>\n\n" + head + others + "\n</details>\n\n";
  return text + rule_text(comparison, options) + '\n';
}

}  // namespace kmbench::bench
