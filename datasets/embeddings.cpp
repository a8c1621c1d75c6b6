// Sentences fall into topics, topics into finer ones, and most sentences lie between two. So there is a tree of topics
// of unequal sizes, each a random step from its parent, and a row is one leaf, a random share of another, and noise.
// Clusters then exist at every k, and overlap. The sum is scaled axis by axis to the spectrum of all-MiniLM-L6-v2,
// moved off the origin, rotated and brought to unit length.
//
// That happens in the model's 384 dimensions, whatever d is, since clusters would stand further apart in more. A
// narrower table is the first d columns. A wider one fills the further axes with noise before the rotation.
#include "datasets/embeddings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "datasets/generate.hpp"

namespace kmbench::data {
namespace {

constexpr std::size_t model_axes = 384;
constexpr std::size_t leaf_topics = 16'384;
/// At each level of the tree, the mean number of leaves in a topic.
constexpr std::array<std::uint64_t, 4> topic_sizes{512, 64, 8, 1};
/// The deviation of each level's step, and the range of a row's noise, on an axis before it is scaled.
constexpr float topic_step = 0.5F;
constexpr float least_noise = 0.55F;
constexpr float most_noise = 1.65F;
/// The length of the rows' mean, and of the noise in the further axes, beside a sum of unit length.
constexpr float mean_length = 0.34F;
constexpr float further_length = 1;

struct SpectrumBand {
  std::size_t end;
  double share;  ///< of the variance, in all axes before `end`
};
/// A little flatter than the model's, because the few large topics add to the leading axes.
constexpr auto spectrum = std::to_array<SpectrumBand>({{1, 0.038},
                                                       {3, 0.097},
                                                       {12, 0.231},
                                                       {24, 0.335},
                                                       {48, 0.48},
                                                       {96, 0.667},
                                                       {144, 0.795},
                                                       {192, 0.89},
                                                       {288, 0.978},
                                                       {model_axes, 1}});

/// Mean 0 and deviation 1: the sum of four uniform numbers. It is many times as fast as a normal one, and after the
/// rotation each column is a sum of hundreds.
float nearly_normal(Random& random) {
  const std::uint64_t bits = random.bits();
  const std::uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
  return (static_cast<float>(static_cast<int>(sum)) - 2 * 0xffff) * (1.7320508F / 0x10000);
}

void to_unit_length(std::span<float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  const auto length = static_cast<float>(std::sqrt(squares));
  for (float& value : values) value = length > 0 ? value / length : value;
}

/// The orthonormal Walsh-Hadamard transform. The size is a power of two.
void hadamard(std::span<float> values) {
  for (std::size_t half = 1; half < values.size(); half *= 2) {
    for (std::size_t first = 0; first < values.size(); first += 2 * half) {
      for (std::size_t at = first; at < first + half; ++at) {
        const float other = values[at + half];
        values[at + half] = values[at] - other;
        values[at] += other;
      }
    }
  }
  const float scale = 1 / std::sqrt(static_cast<float>(values.size()));
  for (float& value : values) value *= scale;
}

/// Half of a random rotation, in d log d steps: a shuffle with random signs, then transforms that cover both ends.
class Mixer {
 public:
  Mixer(std::size_t width, Random& random) : order_(width), signs_(width) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t at = 0; at < width; ++at) {
      std::swap(order_[at], order_[at + random.below(width - at)]);
      signs_[at] = random.below(2) == 0 ? 1.0F : -1.0F;
    }
  }

  void mix(std::span<const float> from, std::span<float> to) const {
    for (std::size_t at = 0; at < to.size(); ++at) to[at] = signs_[at] * from[order_[at]];
    const std::size_t window = std::bit_floor(to.size());
    hadamard(to.first(window));
    if (window < to.size()) hadamard(to.last(window));
  }

 private:
  std::vector<std::size_t> order_;
  std::vector<float> signs_;
};

class Topics {
 public:
  explicit Topics(Random& random) : leaves_(leaf_topics * model_axes) {
    std::array<std::array<float, model_axes>, topic_sizes.size()> steps{};
    for (std::size_t leaf = 0; leaf < leaf_topics; ++leaf) {
      bool begins = leaf == 0;
      for (std::size_t level = 0; level < steps.size(); ++level) {
        begins = begins || random.below(topic_sizes.at(level)) == 0;
        if (begins) std::ranges::generate(steps.at(level), [&] { return topic_step * nearly_normal(random); });
        float* sum = &leaves_[leaf * model_axes];
        for (const float step : steps.at(level)) *sum++ += step;
      }
    }
    SpectrumBand before{0, 0};
    for (const SpectrumBand& band : spectrum) {
      const double variance = (band.share - before.share) / static_cast<double>(band.end - before.end);
      deviations_.resize(band.end, static_cast<float>(std::sqrt(variance)));
      before = band;
    }
  }

  /// Writes a sentence on the model's principal axes.
  void write_sentence(Random& random, std::span<float> sum) const {
    const float* own = &leaves_[random.below(leaf_topics) * model_axes];
    const float* other = &leaves_[random.below(leaf_topics) * model_axes];
    const auto share = static_cast<float>(random.uniform());
    const float noise = least_noise + (most_noise - least_noise) * static_cast<float>(random.uniform());
    for (std::size_t axis = 0; axis < model_axes; ++axis)
      sum[axis] = deviations_[axis] * (own[axis] + share * other[axis] + noise * nearly_normal(random));
    to_unit_length(sum);
    sum.back() += mean_length;
  }

 private:
  std::vector<float> leaves_;
  std::vector<float> deviations_;
};

}  // namespace

Table embeddings(const Recipe& recipe, int threads) {
  const std::size_t width = std::max(recipe.d, model_axes);
  Random shared(recipe.seed);
  const Topics topics(shared);
  const Mixer first(width, shared);
  const Mixer second(width, shared);
  const float further = further_length / std::sqrt(static_cast<float>(std::max(width - model_axes, model_axes)));
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    std::vector<float> memory(2 * width);
    const std::span<float> row = std::span(memory).first(width);
    const std::span<float> mixed = std::span(memory).last(width);
    topics.write_sentence(random, row.first(model_axes));
    for (float& value : row.subspan(model_axes)) value = further * nearly_normal(random);
    first.mix(row, mixed);
    second.mix(mixed, row);
    to_unit_length(row.first(recipe.d));
    for (const float value : row.first(recipe.d)) write(value);
  });
}

}  // namespace kmbench::data
