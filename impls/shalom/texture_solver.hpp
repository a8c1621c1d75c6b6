// The k-means of Shalom, Dash and Tue as a sequence of passes over square float32 textures, one texel for each point.
// `Passes` runs them: as fragment shaders in glsl.cpp, and as kernels in cuda_texture.cu.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::shalom {

/// Of the least square that holds `count` texels.
inline int side_for(std::size_t count) { return static_cast<int>(std::ceil(std::sqrt(static_cast<double>(count)))); }

inline Needs texture_needs(const Shape& shape, int longest_side) {
  if (side_for(std::max(shape.n, shape.k * shape.d)) > longest_side)
    return {"its textures would be wider than the device allows"};
  if (shape.k > 0x1000000) return {"it holds labels as float32, so k is at most 16777216"};
  constexpr std::size_t smallest_texture = 0x4000;
  const auto side = static_cast<std::size_t>(side_for(shape.n));
  Needs all{.host_bytes = 2 * shape.n * sizeof(float)};
  all.device_bytes = (shape.d + 2 * shape.k + 6) * (side * side * sizeof(float) + smallest_texture);
  return all;
}

template <class Passes>
class TextureSolver final : public Solver {
  using Texture = typename Passes::Texture;

 public:
  TextureSolver(const KMeansJob& job, KMeansAnswer& answer)
      : job_(job),
        answer_(answer),
        side_(side_for(job.points.n)),
        minimum_{Texture(side_, 2), Texture(side_, 2)},
        ping_pong_{Texture(side_, 1), Texture(side_, 1)},
        count_(1, 1),
        centre_texture_(side_for(job.start.size()), 1),
        centres_(centre_texture_.texels()) {}

  void load() override {
    for (std::size_t c = 0; c < job_.points.d; ++c) columns_.emplace_back(side_, 1);
    for (std::size_t j = 0; j < job_.k(); ++j) {
      distances_.emplace_back(side_, 1);
      groups_.emplace_back(side_, 1);
    }
    std::ranges::transform(job_.start, centres_.begin(), [](double x) { return static_cast<float>(x); });
    centre_texture_.upload(centres_);
    Passes::finish();
  }

  void solve() override {
    upload_columns();
    run_rounds(job_, answer_, [&] { return round(); }, [&] { find_minimum(); });
    Passes::finish();
  }

  void fetch() override {
    std::vector<float> texels(2 * minimum_[0].texels());
    minimum_[0].download(texels);
    for (std::size_t i = 0; i < job_.points.n; ++i) answer_.labels.set(i, static_cast<std::size_t>(texels[2 * i + 1]));
    std::copy_n(centres_.begin(), answer_.centres.size(), answer_.centres.begin());
  }

  [[nodiscard]] std::map<std::string, double> details() const override { return {{"passes", passes_}}; }

 private:
  /// Splitting the columns is work on the data, so it is part of `solve`, and the upload with it.
  void upload_columns() {
    const Points& points = job_.points;
    std::vector<float> plane(columns_.front().texels());
    for (std::size_t c = 0; c < points.d; ++c) {
      visit_native(points, [&](const auto* x) {
        for (std::size_t i = 0; i < points.n; ++i) plane[i] = static_cast<float>(x[i * points.d + c]);
      });
      columns_[c].upload(plane);
    }
  }

  /// A pass reads only so many textures, so a longer list takes several, each carrying on from the one before.
  /// Calls pass(inputs, first, carry, output), and leaves the result in `result`.
  template <class Pass>
  void fold(std::span<const Texture> inputs, Texture& result, Texture& spare, const Pass& pass) {
    for (std::size_t first = 0; first < inputs.size();) {
      if (first > 0) std::swap(result, spare);
      const std::size_t count = std::min(inputs.size() - first, Passes::most_inputs() - (first > 0 ? 1 : 0));
      pass(inputs.subspan(first, count), first, first > 0 ? &spare : nullptr, result);
      first += count;
      ++passes_;
    }
  }

  /// Figure 2: a distance texture for each centre, then their minimum.
  void find_minimum() {
    const std::size_t d = job_.points.d;
    for (std::size_t j = 0; j < job_.k(); ++j) {
      fold(columns_, distances_[j], ping_pong_[0],
           [&](auto columns, std::size_t first, const Texture* carry, Texture& out) {
             Passes::distance(columns, &centres_[j * d + first], carry, first + columns.size() == d, out);
           });
    }
    fold(distances_, minimum_[0], minimum_[1], Passes::minimum);
  }

  /// Halves the side until one texel is left, swapping the read and write textures after each pass. The sum ends in
  /// `last`, or if that is null in the texture that is returned.
  const Texture& reduce(const Texture& values, Texture* last) {
    const Texture* from = &values;
    int size = side_;
    do {
      Texture* to = from == ping_pong_.data() ? &ping_pong_[1] : ping_pong_.data();
      if (size <= 2 && last != nullptr) to = last;
      Passes::reduce(*from, size, *to);
      ++passes_;
      from = to;
      size = (size + 1) / 2;
    } while (size > 1);
    return *from;
  }

  bool round() {
    const std::size_t d = job_.points.d;
    find_minimum();
    // Figure 3: a group texture for each cluster.
    for (std::size_t j = 0; j < job_.k(); ++j) Passes::group(distances_[j], minimum_[0], j, job_.points.n, groups_[j]);
    // Figure 4: count each group, pick out and sum its points, and divide.
    for (std::size_t j = 0; j < job_.k(); ++j) {
      reduce(groups_[j], &count_);
      for (std::size_t c = 0; c < d; ++c) {
        Passes::pick(groups_[j], columns_[c], ping_pong_[0]);
        Passes::divide(reduce(ping_pong_[0], nullptr), count_, job_.integer_centroids, j * d + c, centre_texture_);
      }
    }
    passes_ += job_.k() * (1 + 2 * d);  // group, pick and divide
    const std::vector<float> before = centres_;
    centre_texture_.download(centres_);
    return centres_ != before;
  }

  const KMeansJob& job_;
  KMeansAnswer& answer_;
  int side_;
  std::vector<Texture> columns_;
  std::vector<Texture> distances_;
  std::vector<Texture> groups_;
  std::array<Texture, 2> minimum_;  ///< the least distance, and the lowest index that has it
  std::array<Texture, 2> ping_pong_;
  Texture count_;
  Texture centre_texture_;
  std::vector<float> centres_;
  std::size_t passes_ = 0;
};

}  // namespace kmbench::shalom
