#include "datasets/photograph.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "datasets/image.hpp"
#include "kmbench/embedded.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"

namespace kmbench {
std::span<const EmbeddedFile> sample_files();
}

namespace kmbench::data {
namespace {

const Image& sample(const std::string& dataset) {
  static std::map<std::string, Image> decoded;
  if (!decoded.contains(dataset)) {
    const auto file =
        std::ranges::find_if(sample_files(), [&](const EmbeddedFile& f) { return f.name.starts_with(dataset); });
    decoded[dataset] = parse_image({file->bytes, nullptr}, file->name);
  }
  return decoded[dataset];
}

/// Where a new pixel falls between two old ones.
struct Between {
  std::size_t before;
  std::size_t after;
  float share;  ///< of the one after
};

Between between(std::size_t at, std::size_t size, std::size_t old_size) {
  const double last = static_cast<double>(old_size) - 1;
  const double place =
      std::clamp((static_cast<double>(at) + 0.5) * (last + 1) / static_cast<double>(size) - 0.5, 0.0, last);
  const auto before = static_cast<std::size_t>(place);
  return {before, std::min(before + 1, old_size - 1), static_cast<float>(place - std::floor(place))};
}

float blend(float before, float after, float share) { return before + (after - before) * share; }

/// Triangular, within 3 levels either way.
float noise(Random& random) {
  const std::uint64_t bits = random.bits();
  return static_cast<float>(static_cast<int>(bits & 0xffff) - static_cast<int>(bits >> 48)) * (3 * 0x1p-16F);
}

}  // namespace

std::string resolve_photograph(Recipe& recipe, bool /*may_download*/) {
  const Table& pixels = sample(recipe.dataset).pixels;
  if (recipe.d != 0 && recipe.d != pixels.d) throw InputError("an image decides its own \"d\"; leave it out");
  if (recipe.n == 0) recipe.n = pixels.n;
  recipe.d = pixels.d;
  recipe.type = pixels.type;
  return {};
}

Table photograph(const Recipe& recipe, int threads) {
  const Image& image = sample(recipe.dataset);
  if (recipe.n == image.pixels.n) return image.pixels;
  const std::size_t d = recipe.d;
  const auto width = static_cast<std::size_t>(
      std::ceil(std::sqrt(static_cast<double>(recipe.n * image.width) / static_cast<double>(image.height))));
  const std::size_t height = (recipe.n + width - 1) / width;
  std::vector<Between> across(width);
  for (std::size_t x = 0; x < width; ++x) across[x] = between(x, width, image.width);

  const auto* old = static_cast<const std::uint8_t*>(image.pixels.data);
  return make_table(Element::uint8, recipe.n, d, [&](void* memory) {
#pragma omp parallel for num_threads(threads)
    for (std::size_t y = 0; y < height; ++y) {
      const Between down = between(y, height, image.height);
      std::vector<float> row(image.width * d);
      for (std::size_t at = 0; at < row.size(); ++at) {
        row[at] = blend(old[down.before * row.size() + at], old[down.after * row.size() + at], down.share);
      }
      Random random(recipe.seed, y + 1);
      auto* next = static_cast<std::uint8_t*>(memory) + y * width * d;
      for (const Between& x : std::span(across).first(std::min(width, recipe.n - y * width))) {
        for (std::size_t c = 0; c < d; ++c) {
          const float value = blend(row[x.before * d + c], row[x.after * d + c], x.share) + noise(random);
          *next++ = static_cast<std::uint8_t>(std::clamp(static_cast<int>(value + 8.5F) - 8, 0, 255));
        }
      }
    }
  });
}

std::size_t distinct_colours(const Points& pixels) {
  std::vector<std::uint8_t> seen(std::size_t{1} << (8 * pixels.d));
  const auto* x = static_cast<const std::uint8_t*>(pixels.data);
  for (std::size_t i = 0; i < pixels.n; ++i) {
    std::size_t colour = 0;
    for (std::size_t c = 0; c < pixels.d; ++c) colour = colour << 8 | x[i * pixels.d + c];
    seen[colour] = 1;
  }
  return static_cast<std::size_t>(std::ranges::count(seen, 1));
}

}  // namespace kmbench::data
