#include "cli/apply/segment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/apply/cluster.hpp"
#include "cli/apply/summary.hpp"
#include "datasets/columns.hpp"
#include "datasets/limits.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::bench {
namespace {

double brightest(Element type) { return type == Element::uint8 ? 255 : 65535; }

data::Table visible_pixels(const data::Image& image) {
  const data::Table& all = image.pixels;
  if (image.alpha.n == 0) return all;
  const auto hidden =
      static_cast<std::size_t>(visit_native(image.alpha, [&](const auto* a) { return std::count(a, a + all.n, 0); }));
  if (hidden == 0) return all;
  if (hidden == all.n) throw InputError("every pixel is fully transparent: nothing to cluster");
  data::require_memory(static_cast<double>(all.bytes()), "setting the visible pixels apart");
  return data::make_table(all.type, all.n - hidden, all.d, [&](auto* out) {
    using T = Pointee<decltype(out)>;
    for (std::size_t i = 0; i < all.n; ++i) {
      if (static_cast<const T*>(image.alpha.data)[i] != 0)
        out = std::copy_n(static_cast<const T*>(all.data) + i * all.d, all.d, out);
    }
  });
}

/// Each visible pixel's opacity, as a share of the full one; none if all are opaque.
std::vector<double> opacities(const data::Image& image) {
  if (image.alpha.n == 0) return {};
  const double opaque = brightest(image.alpha.type);
  return visit_native(image.alpha, [&](const auto* alpha) {
    const std::span all(alpha, image.alpha.n);
    std::vector<double> weights;
    if (std::ranges::all_of(all, [&](double a) { return a == 0 || a == opaque; })) return weights;
    data::require_memory(static_cast<double>(all.size() * sizeof(double)), "weighting the pixels");
    weights.reserve(all.size());
    for (const double a : all) {
      if (a != 0) weights.push_back(a / opaque);
    }
    return weights;
  });
}

/// A `.raw` palette is RGB even when it is grey, and a grey one can start a colour image.
std::vector<double> palette_from(const SavedCentres& start, const Strings& channels) {
  const std::size_t d = channels.size();
  bool grey = start.d == 1 || start.d == 3;
  for (std::size_t i = 0; grey && i < start.n * start.d; ++i)
    grey = start.at(i / start.d, i % start.d) == start.at(i / start.d, 0);
  if (grey) return data::doubles_of(data::take_columns(start, std::vector<std::size_t>(d, 0)));
  // A palette may call its columns anything, but the channels' own names say their order.
  const bool named = data::order_by_name(channels, start.names).has_value();
  return data::doubles_of(matched(start, d, named ? channels : Strings()));
}

void sort_by_brightness(Fit& fit) {
  if (std::ranges::is_sorted(fit.centres)) return;
  std::vector<std::uint32_t> order(fit.counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t j) { return std::pair(fit.centres[j], j); });
  std::vector<std::uint32_t> rank(order.size());
  const std::vector<std::size_t> counts = fit.counts;
  for (std::uint32_t j = 0; j < order.size(); ++j) {
    rank[order[j]] = j;
    fit.counts[j] = counts[order[j]];
  }
  std::ranges::sort(fit.centres);
  fit.labels.visit([&](auto* labels) {
    std::transform(labels, labels + fit.labels.n, labels,
                   [&](auto label) { return static_cast<decltype(label)>(rank[label]); });
  });
}

data::Table rounded(const Points& centres, Element type) {
  return data::make_table(type, centres.n, centres.d, [&](auto* x) {
    for (const double value : data::doubles_of(centres)) {
      *x++ = static_cast<Pointee<decltype(x)>>(std::clamp(std::round(value), 0.0, brightest(type)));
    }
  });
}

}  // namespace

Segmentation segment(const data::Image& image, FitOptions options, const std::optional<SavedCentres>& start) {
  const data::Table visible = visible_pixels(image);
  const std::vector<double> weights = opacities(image);
  options.weights = weights;
  const std::size_t asked = options.k;
  if (!start) options.k = std::min(options.k, visible.n);
  Fit fit = cluster(visible, options, start ? palette_from(*start, data::channel_names(image)) : std::vector<double>());
  if (options.k < asked)
    fit.notices.push_back(fmt::format("k = {} was lowered to the n = {} visible pixels", asked, visible.n));
  if (visible.d == 1 && !start) sort_by_brightness(fit);

  const data::Table palette = rounded(centres_of(fit), visible.type);
  const double error = inertia(visible, weights, data::doubles_of(palette), fit.labels, options.threads);
  const double peak = brightest(visible.type);
  const double pixels =
      weights.empty() ? static_cast<double>(visible.n) : std::accumulate(weights.begin(), weights.end(), 0.0);
  const double psnr =
      error == 0 ? HUGE_VAL : 10 * std::log10(peak * peak * (pixels * static_cast<double>(visible.d)) / error);
  if (visible.n == image.pixels.n) return {std::move(fit), palette, psnr};

  // The hidden pixels get their nearest centre too, so that every pixel has a label.
  options.weights = {};
  Fit whole = cluster(image.pixels, for_labelling(options), {fit.centres.begin(), fit.centres.end()});
  static_cast<FitSummary&>(whole) = fit;
  whole.counts = std::move(fit.counts);
  return {std::move(whole), palette, psnr};
}

}  // namespace kmbench::bench
