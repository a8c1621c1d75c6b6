#include "bench/support/text.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <sstream>

namespace kmbench::bench {

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

std::optional<std::size_t> terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

std::string joined(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string figure_text(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int decimals = 2 - static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005)));
  return decimals > 8 ? fmt::format("{:.2e}", value) : fmt::format("{:.{}f}", value, std::max(decimals, 0));
}

std::string seconds_text(double seconds) {
  if (seconds > 0 && seconds < 0.9995e-6) return figure_text(seconds * 1e9) + " ns";
  if (seconds < 0.9995e-3) return figure_text(seconds * 1e6) + " µs";
  return seconds < 0.9995 ? figure_text(seconds * 1e3) + " ms" : figure_text(seconds) + " s";
}

std::string span_text(std::span<const double> values, bool ratios) {
  Strings ends;
  for (const double end : {std::ranges::min(values), std::ranges::max(values)})
    add_once(ends, ratios ? figure_text(end) + "×" : seconds_text(end));
  return joined(ends, " to ");
}

std::string bytes_text(std::size_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count < 1e6) return figure_text(count / 1e3) + " kB";
  return count < 1e9 ? figure_text(count / 1e6) + " MB" : figure_text(count / 1e9) + " GB";
}

std::string without_credentials(std::string_view text) {
  std::string result(text);
  for (std::size_t at = 0; (at = result.find("://", at)) != std::string::npos;) {
    at += 3;
    const std::string url = result.substr(at, result.find_first_of(" \t\r\n", at) - at);
    // A password may hold any character, and so may a query. So what stays is after the last @ and before the first ?.
    const std::size_t host = url.rfind('@') + 1;
    const std::size_t query = std::min(url.find('?'), url.size());
    const std::string shown =
        (host > 0 ? "***@" : "") + url.substr(host, std::max(host, query) - host) + (query < url.size() ? "?***" : "");
    result.replace(at, url.size(), shown);
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result = without_credentials(text);
  std::ranges::replace_if(
      result, [](char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f; }, ' ');
  return result;
}

Strings broken_into_lines(std::string_view text, std::size_t width) {
  Strings lines;
  std::istringstream words{printable(text)};
  for (std::string word; words >> word;) {
    if (lines.empty() || width_of(lines.back()) + 1 + width_of(word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  return lines;
}

std::string paragraph(std::string_view text, std::size_t indent) {
  const std::size_t width = std::clamp<std::size_t>(terminal_width(STDOUT_FILENO).value_or(120), 40, 120);
  const std::size_t hanging = indent + (text.starts_with("- ") ? 2 : 0);
  std::string lines;
  for (const std::string& line : broken_into_lines(text, width - hanging))
    lines += std::string(lines.empty() ? indent : hanging, ' ') + line + '\n';
  return lines;
}

std::string table_text(const Strings& heading, std::string_view alignment, const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths(heading.size());
  for (const Strings& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      if (!row[c].empty()) widths.at(c) = std::max({widths.at(c), width_of(row[c]), width_of(heading.at(c))});
    }
  }
  const auto line_of = [&](const Strings& row) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      if (widths[c] == 0) continue;
      const std::string padding(widths[c] - width_of(row[c]), ' ');
      line += "  " + (alignment.at(c) == 'l' ? printable(row[c]) + padding : padding + printable(row[c]));
    }
    return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = line_of(heading);
  for (const Strings& row : rows) text += line_of(row);
  return text;
}

}  // namespace kmbench::bench
