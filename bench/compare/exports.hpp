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

/// Throws InputError for an export that could not be written, or would replace one of the run's files, so that the
/// user learns of it before the run and not after.
std::vector<Export> plan_exports(const RunOptions& options, const std::vector<ResultsFile>& files);

void write_export(const Export& wanted, const std::vector<ResultsFile>& files);

}  // namespace kmbench::bench
