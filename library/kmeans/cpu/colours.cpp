// 8-bit RGB: count each colour, cluster the distinct ones with their counts, and label the pixels through a table.
// A picture uses little of the colour cube, so the tables hold only the pages of 8 by 8 by 8 colours that it touches.
// The distinct colours are listed along a Morton curve, which is the order that boxes.hpp wants.
#include <array>
#include <atomic>
#include <numeric>

#include "library/core/cell_grid.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/boxes.hpp"
#include "library/kmeans/cpu/strategies.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/colours.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// A page is numbered by the channels' five high bits, and a place in it by their three low bits. The loop vectorises.
void locate(const std::uint8_t* HWY_RESTRICT pixels, std::size_t n, std::uint16_t* HWY_RESTRICT pages,
            std::uint16_t* HWY_RESTRICT places) {
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint16_t red = pixels[3 * i];
    const std::uint16_t green = pixels[3 * i + 1];
    const std::uint16_t blue = pixels[3 * i + 2];
    pages[i] = static_cast<std::uint16_t>(red >> 3 | (green & 0xf8) << 2 | (blue & 0xf8) << 7);
    places[i] = static_cast<std::uint16_t>((red & 7) | (green & 7) << 3 | (blue & 7) << 6);
  }
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(locate);

namespace {

constexpr std::uint32_t page_size = 512;
constexpr std::uint32_t all_pages = (1U << 24) / page_size;
constexpr std::uint32_t absent = UINT32_MAX;

/// The page or place, of so many bits for each channel, that lies at a step of the Morton curve.
constexpr std::uint32_t from_curve(std::uint32_t step, unsigned bits) {
  return CellGrid::every_third(step) | CellGrid::every_third(step >> 1) << bits |
         CellGrid::every_third(step >> 2) << (2 * bits);
}

template <unsigned Bits>
const auto& curve() {
  static const auto order = [] {
    std::array<std::uint16_t, 1U << (3 * Bits)> steps{};
    for (std::uint32_t step = 0; step < steps.size(); ++step)
      steps.at(step) = static_cast<std::uint16_t>(from_curve(step, Bits));
    return steps;
  }();
  return order;
}

/// Calls visit(i, page, place) for pixels from `first` to `last`, for as long as it returns true.
template <class Visit>
bool for_pixels(const Points& pixels, std::size_t first, std::size_t last, Visit visit) {
  constexpr std::size_t block = 1024;
  constexpr std::size_t stretch = 16;
  std::array<std::uint16_t, block> pages{};
  std::array<std::uint16_t, block> places{};
  for (; first < last; first += block) {
    const std::size_t size = std::min(block, last - first);
    const std::uint8_t* x = static_cast<const std::uint8_t*>(pixels.data) + 3 * first;
    HWY_DYNAMIC_DISPATCH(locate)(x, size, pages.data(), places.data());
    std::size_t i = 0;
    // The next block comes from memory meanwhile.
    for (; first + 2 * block <= last && i < block; i += stretch) {
      __builtin_prefetch(x + 3 * (block + i));
#pragma GCC unroll 16
      for (std::size_t at = 0; at < stretch; ++at) {
        if (!visit(first + i + at, pages[i + at], places[i + at])) return false;
      }
    }
    for (; i < size; ++i) {
      if (!visit(first + i, pages[i], places[i])) return false;
    }
  }
  return true;
}

/// One thread's counts, in bytes so that they stay in its cache.
struct alignas(64) Histogram {
  static constexpr std::uint32_t spill_worth = 255;

  std::vector<std::uint32_t> starts;  ///< of each page in `counts`
  std::vector<std::uint16_t> pages;   ///< that it has
  Scratch<std::uint8_t> counts;
  std::vector<std::uint32_t> spills;  ///< page * page_size + place, each time that a byte overflowed

  /// Returns false if the pixels touch more than `room` pages.
  bool count(const Points& pixels, std::size_t first, std::size_t last, std::size_t room) {
    starts.assign(all_pages, absent);
    return for_pixels(
        pixels, first, last,
        [&, page_starts = starts.data(), bins = counts.get()](std::size_t /*i*/, std::size_t page, std::size_t place) {
          if (page_starts[page] == absent) [[unlikely]] {
            if (pages.size() == room) return false;
            page_starts[page] = static_cast<std::uint32_t>(pages.size() * page_size);
            pages.push_back(static_cast<std::uint16_t>(page));
            std::fill_n(bins + page_starts[page], page_size, 0);
          }
          if (std::uint8_t& bin = bins[page_starts[page] + place]; ++bin == 0) [[unlikely]] {
            bin = 1;
            spills.push_back(static_cast<std::uint32_t>(page * page_size + place));
          }
          return true;
        });
  }
};

/// All the threads' histograms as one, with its pages along the curve.
class Palette {
 public:
  Palette(std::span<const Histogram> parts, const Team& team) : team_(team), starts_(all_pages, absent) {
    for (const Histogram& part : parts) {
      for (const std::uint16_t page : part.pages) starts_[page] = 0;
    }
    for (const std::uint16_t page : curve<5>()) {
      if (starts_[page] == absent) continue;
      starts_[page] = static_cast<std::uint32_t>(bins());
      pages_.push_back(page);
    }
  }

  [[nodiscard]] std::size_t bins() const { return pages_.size() * page_size; }

  /// Returns how many colours occur.
  std::size_t merge(std::span<const Histogram> parts) {
    counts_ = scratch<std::uint32_t>(bins());
    first_rows_.resize(pages_.size() + 1);
    for_slices(team_, pages_.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t p = first; p < last; ++p) first_rows_[p + 1] = merge_page(parts, p);
    });
    for (const Histogram& part : parts) {
      for (const std::uint32_t at : part.spills)
        counts_[starts_[at / page_size] + at % page_size] += Histogram::spill_worth;
    }
    std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
    return first_rows_.back();
  }

  void write(Rows& rows) {
    rows.repeats = scratch<std::uint32_t>(rows.n + leaf_points);
    bin_of_ = scratch<std::uint32_t>(rows.n);
    for_slices(team_, pages_.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t p = first; p < last; ++p) write_page(p, rows);
    });
    counts_.reset();
  }

  template <class Label>
  void label(const Points& pixels, const Rows& rows, Label* labels) const {
    const auto table = scratch<Label>(bins());
    for_slices(team_, rows.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t row = first; row < last; ++row) table[bin_of_[row]] = static_cast<Label>(rows.labels[row]);
    });
    for_row_slices(team_, pixels.n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for_pixels(
          pixels, first, last,
          [labels, starts = starts_.data(), lookup = table.get()](std::size_t i, std::size_t page, std::size_t place) {
            labels[i] = lookup[starts[page] + place];
            return true;
          });
    });
  }

 private:
  /// Returns how many of the page's colours occur.
  std::size_t merge_page(std::span<const Histogram> parts, std::size_t p) {
    std::array<std::uint32_t, page_size> page{};
    for (const Histogram& part : parts) {
      const std::uint32_t start = part.starts[pages_[p]];
      if (start != absent) std::transform(page.begin(), page.end(), &part.counts[start], page.begin(), std::plus());
    }
    std::ranges::copy(page, &counts_[p * page_size]);
    return std::accumulate(page.begin(), page.end(), 0U,
                           [](std::uint32_t sum, std::uint32_t count) { return sum + (count != 0 ? 1U : 0U); });
  }

  void write_page(std::size_t p, const Rows& rows) {
    const std::uint32_t* counts = &counts_[p * page_size];
    std::array<std::uint16_t, page_size> found{};
    std::size_t size = 0;
    for (const std::uint16_t place : curve<3>()) {
      found[size] = place;
      size += counts[place] != 0 ? 1 : 0;
    }
    std::size_t row = first_rows_[p];
    for (const std::uint32_t place : std::span(found).first(size)) {
      for (std::size_t c = 0; c < 3; ++c)
        rows.as<float>()[3 * row + c] = static_cast<float>((pages_[p] >> (5 * c) & 31) << 3 | (place >> (3 * c) & 7));
      rows.repeats[row] = counts[place];
      bin_of_[row++] = static_cast<std::uint32_t>(p * page_size + place);
    }
  }

  Team team_;
  std::vector<std::uint32_t> starts_;  ///< of each page in the tables
  std::vector<std::uint32_t> pages_;
  std::vector<std::size_t> first_rows_;
  Scratch<std::uint32_t> counts_;
  Scratch<std::uint32_t> bin_of_;  ///< each row
};

}  // namespace

std::unique_ptr<Assigner> colours_assigner(const Job& job) {
  const Points& pixels = job.points;
  const Team team(job.threads, pixels.n, std::size_t{1} << 17);
  std::vector<Histogram> parts(team.parts);
  // The threads' tables get ten bytes a pixel, and the merged one as many. Noise runs out of that, and has no repeated
  // colours to gain from. When this strategy is forced, there is room for a page for each pixel.
  const std::size_t bytes = job.is_forced() ? 2 * pixels.n * page_size * sizeof(std::uint32_t) : 10 * pixels.n;
  const std::size_t room = std::min<std::size_t>(all_pages, bytes / parts.size() / page_size);
  for (Histogram& part : parts) part.counts = scratch<std::uint8_t>(room * page_size);
  std::atomic<bool> fits = true;
  for_slices(team, pixels.n, [&](std::size_t part, std::size_t first, std::size_t last) {
    if (!parts[part].count(pixels, first, last, room)) fits = false;
  });
  if (!fits) return nullptr;

  const auto palette = std::make_shared<Palette>(parts, team);
  if (palette->bins() * sizeof(std::uint32_t) > bytes) return nullptr;
  const std::size_t colours = palette->merge(parts);
  parts.clear();
  if (!job.is_forced() && colours > pixels.n / 2) return nullptr;
  Rows distinct(colours, pixels, job.k);
  palette->write(distinct);
  return box_assigner(job, std::move(distinct), [&job, palette](const Rows& rows) {
    job.labels.visit([&](auto* labels) { palette->label(job.points, rows, labels); });
  });
}

}  // namespace kmbench::engine::cpu
#endif
