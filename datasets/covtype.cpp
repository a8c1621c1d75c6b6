#include "datasets/covtype.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <vector>

#include "datasets/download.hpp"
#include "datasets/generate.hpp"
#include "datasets/gzip.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr std::size_t rows = 581'012;
constexpr std::size_t features = 54;
constexpr std::string_view file_name = "covtype.data.gz";
// Of the unpacked text, since gzip headers differ between copies.
constexpr std::size_t text_bytes = 75'169'317;
constexpr std::string_view text_sha256 = "0a9371cef7c964b5475d6053cc3e0894a5aa6f65ad1ed3ecb01c45aa96217945";
constexpr std::string_view addresses =
    "https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz "
    "https://ndownloader.figshare.com/files/5976039";

std::string verified_text(std::string_view packed, std::string_view name) {
  std::string text = gunzip(packed, name, text_bytes);
  if (sha256(text) != text_sha256) throw InputError(fmt::format("{}: its checksum is not Covertype's", name));
  return text;
}

void download_to(const fs::path& path) {
  std::string reasons;
  for (const Address& address : addresses_from("KMBENCH_COVTYPE_URL", addresses)) {
    fmt::print(stderr, "downloading Covertype (11 MB) from {}\n", address.name);
    try {
      const std::string packed = download(address, text_bytes);
      verified_text(packed, address.name);
      std::error_code ignored;  // the write names the cause
      fs::create_directories(path.parent_path(), ignored);
      write_file(path, {packed});
      return;
    } catch (const InputError& error) {
      reasons += fmt::format("; {}", error.what());
    }
  }
  throw InputError("Covertype could not be downloaded" + reasons);
}

/// Why the real table cannot be had; empty when it can. One attempt serves a whole run.
const std::string& why_missing(bool may_download) {
  static const std::string reason = [&]() -> std::string {
    try {
      find_covtype(may_download);
      return {};
    } catch (const InputError& error) {
      return error.what();
    }
  }();
  return reason;
}

/// Every feature is a whole number that fits 16 bits, so the table is small enough to keep for the next case.
const std::vector<std::int16_t>& all_values() {
  static const std::vector<std::int16_t> values = [] {
    const fs::path path = find_covtype(false);
    std::string text;
    try {
      text = verified_text(read_file(path).bytes, path.string());
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}; delete the file and run `kmbench fetch`", error.what()));
    }
    std::vector<std::int16_t> parsed(rows * features);
    const char* next = text.data();
    for (std::size_t at = 0; at < parsed.size(); ++at) {
      next = std::from_chars(next, text.data() + text.size(), parsed[at]).ptr + 1;
      if (at % features == features - 1) next += 2;  // the class, one digit
    }
    return parsed;
  }();
  return values;
}

}  // namespace

fs::path find_covtype(bool may_download) {
  if (fs::path kept = find_kept(file_name); !kept.empty()) return kept;
  if (!may_download || !downloads_allowed()) {
    throw InputError(fmt::format("{} is in neither KMBENCH_DATA_DIR nor the cache, and downloads are off", file_name));
  }
  download_to(cache_directory() / file_name);
  return cache_directory() / file_name;
}

std::string resolve_covtype(Recipe& recipe, bool may_download) {
  if (recipe.n == 0) recipe.n = rows;
  if (recipe.d == 0) recipe.d = features;
  if (recipe.n > rows || recipe.d > features) {
    throw InputError(fmt::format("Covertype has {} rows of {} features, so n = {} and d = {} is too many", rows,
                                 features, recipe.n, recipe.d));
  }
  if (is_whole(recipe.type))
    throw InputError("Covertype has negative values, so its type must be a floating-point one");
  if (recipe.dataset != "covtype" || why_missing(may_download).empty()) return {};
  recipe.dataset = "covtype-synthetic";
  return why_missing(may_download) +
         ". SYNTHETIC data of the same shape takes its place; `kmbench fetch` gets the real table.";
}

Table read_covtype(const Recipe& recipe, int threads) {
  const std::vector<std::int16_t>& values = all_values();
  return generate(recipe, threads, [&](Random& /*random*/, std::size_t i, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) write(values[i * features + c]);
  });
}

Table synthetic_covtype(const Recipe& recipe, int threads) {
  constexpr std::array spans{2000.0, 360.0, 60.0, 1400.0, 800.0, 7000.0, 255.0, 255.0, 255.0, 7000.0};
  constexpr std::size_t areas = 4;
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    Random cover(recipe.seed, rows + 1 + random.below(7));
    const std::size_t area = spans.size() + random.below(areas);
    const std::size_t soil = spans.size() + areas + random.below(features - spans.size() - areas);
    for (std::size_t c = 0; c < recipe.d; ++c) {
      if (c < spans.size()) {
        const double centre = cover.uniform();
        write(std::round(spans.at(c) * (centre + 0.15 * random.gaussian())));
      } else {
        write(c == area || c == soil ? 1 : 0);
      }
    }
  });
}

}  // namespace kmbench::data
