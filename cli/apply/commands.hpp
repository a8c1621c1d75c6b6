// `fit`, `quantize` and `nearest`: the implementations at work on a user's own file. Each throws InputError.
#pragma once

#include <optional>
#include <string>

#include "datasets/image.hpp"
#include "datasets/read.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench::bench {

struct FitRequest {
  std::string file;
  data::ReadOptions read;
  FitOptions fit;  ///< whose `init` may also be a file's name
  std::string labels;
  std::string centroids;
  bool json = false;
  std::string weights;  ///< a column of the file, or another file
  bool standardize = false;
  std::string distances;
};

struct QuantizeRequest : FitRequest {
  std::string out;
  std::string palette;
  std::optional<data::ImageSize> size;
};

struct NearestRequest {
  std::string file;
  std::string queries;
  data::ReadOptions read;
  data::ReadOptions read_queries;  ///< its columns, lines to skip and header, if given, replace those of `read`
  std::size_t k = 1;
  std::optional<double> radius;
  Metric metric = Metric::euclidean;
  std::string mask;
  std::string out;
  std::string neighbours;
  std::string distances;
  std::string implementation;
  std::string strategy;
  int threads = 1;
  bool json = false;
};

void fit_command(const FitRequest& request);
void quantize_command(const QuantizeRequest& request);
void nearest_command(const NearestRequest& request);

}  // namespace kmbench::bench
