// 8-bit RGB: count each colour, cluster the distinct ones with their counts, and label the pixels through a table.
// Colours are numbered along a Morton curve, so they come out in the order that boxes.hpp wants. A picture uses little
// of the colour cube, so the tables hold only the pages of 8 by 8 by 8 colours that it touches.
#include <array>
#include <atomic>
#include <numeric>

#include "impls/tuned/cell_grid.hpp"
#include "impls/tuned/cpu/boxes.hpp"
#include "impls/tuned/cpu/slices.hpp"
#include "impls/tuned/cpu/strategies.hpp"

namespace kmbench::tuned::cpu {
namespace {

constexpr std::size_t page_size = 512;
constexpr std::size_t all_pages = (std::size_t{1} << 24) / page_size;
constexpr std::uint32_t absent = UINT32_MAX;

constexpr auto spread = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t level = 0; level < table.size(); ++level) table.at(level) = CellGrid::spread(level, 3);
  return table;
}();

std::uint32_t colour_of(const std::uint8_t* pixel) {
  return spread[pixel[0]] + 2 * spread[pixel[1]] + 4 * spread[pixel[2]];
}

struct Histogram {
  std::vector<std::uint32_t> starts = std::vector<std::uint32_t>(all_pages, absent);  ///< of each page in `counts`
  Scratch<std::uint32_t> counts;

  /// Returns false if the pixels touch more than `room` pages.
  bool count(const std::uint8_t* pixels, std::size_t n, std::size_t room) {
    std::uint32_t* __restrict page_starts = starts.data();
    std::uint32_t* __restrict bins = counts.get();
    std::size_t used = 0;
    for (std::size_t i = 0; i < n; ++i) {
      const std::uint32_t colour = colour_of(pixels + 3 * i);
      std::uint32_t& start = page_starts[colour / page_size];
      if (start == absent) [[unlikely]] {
        if (used == room) return false;
        start = static_cast<std::uint32_t>(used++ * page_size);
        std::fill_n(bins + start, page_size, 0);
      }
      ++bins[start + colour % page_size];
    }
    return true;
  }
};

/// All the threads' histograms as one, with its pages in order.
class Palette {
 public:
  Palette(std::span<const Histogram> parts, int threads) : threads_(threads) {
    for (std::uint32_t page = 0; page < all_pages; ++page) {
      if (std::ranges::all_of(parts, [&](const Histogram& part) { return part.starts[page] == absent; })) continue;
      all_.starts[page] = static_cast<std::uint32_t>(pages_.size() * page_size);
      pages_.push_back(page);
    }
    all_.counts = scratch<std::uint32_t>(pages_.size() * page_size);
    first_rows_.resize(pages_.size() + 1);
    for_slices(threads, pages_.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t p = first; p < last; ++p) first_rows_[p + 1] = merge_page(parts, p);
    });
    std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
  }

  [[nodiscard]] std::size_t colours() const { return first_rows_.back(); }

  void write(Rows& rows) const {
    rows.weights = scratch<std::uint32_t>(rows.n + leaf_points);
    for_each_colour([&](std::size_t row, std::size_t bin) {
      const std::size_t colour = pages_[bin / page_size] * page_size + bin % page_size;
      for (std::size_t c = 0; c < 3; ++c)
        rows.as<float>()[3 * row + c] =
            static_cast<float>(CellGrid::every_third(static_cast<std::uint32_t>(colour >> c)));
      rows.weights[row] = all_.counts[bin];
    });
  }

  template <class Label>
  void label(const Points& pixels, const Rows& rows, Label* labels) const {
    const auto table = scratch<Label>(pages_.size() * page_size);
    for_each_colour([&](std::size_t row, std::size_t bin) { table[bin] = static_cast<Label>(rows.labels[row]); });
    for_slices(threads_, pixels.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      const auto* __restrict x = static_cast<const std::uint8_t*>(pixels.data);
      const std::uint32_t* __restrict starts = all_.starts.data();
      const Label* __restrict lookup = table.get();
      Label* __restrict to = labels;
      for (std::size_t i = first; i < last; ++i) {
        const std::uint32_t colour = colour_of(x + 3 * i);
        to[i] = lookup[starts[colour / page_size] + colour % page_size];
      }
    });
  }

 private:
  /// Returns how many of the page's colours occur.
  std::size_t merge_page(std::span<const Histogram> parts, std::size_t p) {
    const std::span<std::uint32_t> page(&all_.counts[p * page_size], page_size);
    std::ranges::fill(page, 0);
    for (const Histogram& part : parts) {
      const std::uint32_t start = part.starts[pages_[p]];
      if (start != absent) std::transform(page.begin(), page.end(), &part.counts[start], page.begin(), std::plus());
    }
    return page_size - static_cast<std::size_t>(std::ranges::count(page, 0U));
  }

  template <class Body>
  void for_each_colour(const Body& body) const {
    for_slices(threads_, pages_.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t bin = first * page_size, row = first_rows_[first]; bin < last * page_size; ++bin) {
        if (all_.counts[bin] != 0) body(row++, bin);
      }
    });
  }

  int threads_;
  Histogram all_;
  std::vector<std::uint32_t> pages_;
  std::vector<std::size_t> first_rows_;
};

}  // namespace

bool cluster_colours(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer) {
  const Points& pixels = job.points;
  const int threads = team_size(job.threads, pixels.n, std::size_t{1} << 18);
  std::vector<Histogram> parts(static_cast<std::size_t>(threads));
  // Six bytes a pixel. Noise runs out of that at once, and has no repeated colours to gain from.
  const std::size_t room = std::min(all_pages, 6 * pixels.n / parts.size() / (page_size * sizeof(std::uint32_t)));
  for (Histogram& part : parts) part.counts = scratch<std::uint32_t>(room * page_size);
  std::atomic<bool> fits = true;
  for_slices(threads, pixels.n, [&](std::size_t part, std::size_t first, std::size_t last) {
    if (!parts[part].count(static_cast<const std::uint8_t*>(pixels.data) + 3 * first, last - first, room)) fits = false;
  });
  if (!fits) return false;
  const Palette palette(parts, threads);
  parts.clear();
  if (palette.colours() > pixels.n / 2) return false;

  Rows rows(palette.colours(), pixels);
  palette.write(rows);
  cluster_rows(job, columns, rows, answer);
  answer.labels.visit([&](auto* labels) { palette.label(pixels, rows, labels); });
  return true;
}

}  // namespace kmbench::tuned::cpu
