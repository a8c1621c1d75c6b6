// A run's results in the formats that other regression tools read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "bench/record/results_file.hpp"

namespace kmbench::bench {

enum class Format : std::uint8_t { google_benchmark, github_action_benchmark };
template <>
inline constexpr Words<2> words<Format>{"google-benchmark", "github-action-benchmark"};

struct Export {
  Format format;
  std::filesystem::path path;
};

/// Throws InputError for an option that is not FORMAT=FILE.
std::vector<Export> plan_exports(const RunOptions& options);

/// Throws InputError if the export would replace a file that is not an earlier export.
void require_replaceable(const Export& wanted);

void write_export(const Export& wanted, const std::vector<ResultsFile>& files);

}  // namespace kmbench::bench
