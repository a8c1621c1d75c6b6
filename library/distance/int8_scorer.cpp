// Turns the CPU's int8 products into candidates, with a point in each lane of a vector.
#include "library/distance/int8_scorer.hpp"

#include "library/core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/distance/int8_scorer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Panel = Int8Scorer::Panel;
using PointTag = hn::CappedTag<float, 16>;
using WordTag = hn::RebindToSigned<PointTag>;
using PointLanes = hn::Vec<PointTag>;

/// PointBound, for the points from lane `first` of a panel on.
struct LaneBounds {
  PointLanes twice_step;
  PointLanes error;
  PointLanes constant;
  const std::int32_t* products;

  HWY_INLINE LaneBounds(const Panel& panel, const std::int32_t* all_products, std::size_t first)
      : twice_step(hn::Load(PointTag(), &panel.twice_step[first])),
        error(hn::Load(PointTag(), &panel.error[first])),
        constant(hn::Load(PointTag(), &panel.constant[first])),
        products(all_products + first) {}

  [[nodiscard]] HWY_INLINE PointLanes lower(std::size_t j, const int8::CentreTerms* terms) const {
    const PointTag tag;
    const auto product = hn::ConvertTo(tag, hn::Load(WordTag(), products + j * panel_points));
    const auto twice = hn::MulAdd(product, twice_step, error);
    return hn::Add(hn::NegMulAdd(twice, hn::Set(tag, terms[j].step), hn::Set(tag, terms[j].constant)), constant);
  }
};

/// Sorting all the keys would cost more than the product, so a group's centres are cut into classes. Only the best of a
/// class may join the list, and its second bounds the rest.
void rank_group(const std::int32_t* products, const int8::CentreTerms* terms, std::size_t first_centre,
                std::size_t class_size, int8::Keys keys, Panel& panel) {
  const PointTag tag;
  const WordTag words;
  const auto bound_mask = hn::Set(words, ~keys.index_mask);
  alignas(64) std::array<std::int32_t, group_centres> indices;  // NOLINT(*-member-init)
  for (std::size_t j = 0; j < group_centres; ++j) indices[j] = static_cast<std::int32_t>(first_centre + j);
  for (std::size_t first = 0; first < panel_points; first += hn::Lanes(tag)) {
    const LaneBounds bounds(panel, products, first);
    const auto key_of = [&](std::size_t j) HWY_ATTR {
      const auto lower = hn::BitCast(words, bounds.lower(j, terms));
      return hn::BitCast(tag, hn::OrAnd(hn::Set(words, indices[j]), lower, bound_mask));
    };
    auto rest = hn::Load(tag, &panel.limit[first]);
    for (std::size_t begin = 0; begin < group_centres; begin += class_size) {
      auto best = hn::Set(tag, int8::bound_bits(int8::no_key));
      for (std::size_t j = begin; j < begin + class_size; j += 2) {
        const auto even = key_of(j);
        const auto odd = key_of(j + 1);
        const auto lesser = hn::Min(even, odd);
        rest = hn::Min(rest, hn::Min(hn::Max(even, odd), hn::Max(best, lesser)));
        best = hn::Min(best, lesser);
      }
      if (hn::AllFalse(tag, hn::Lt(best, rest))) continue;
      for (Panel::Lanes& list : panel.keys) {
        const auto held = hn::Load(tag, &list[first]);
        hn::Store(hn::Min(held, best), tag, &list[first]);
        best = hn::Max(held, best);
      }
      rest = hn::Min(rest, best);
    }
    hn::Store(rest, tag, &panel.limit[first]);
  }
}

void mark_group(const std::int32_t* products, const int8::CentreTerms* terms, const Panel& panel, std::int32_t* marks) {
  const PointTag tag;
  const WordTag words;
  for (std::size_t first = 0; first < panel_points; first += hn::Lanes(tag)) {
    const LaneBounds bounds(panel, products, first);
    const auto limit = hn::Load(tag, &panel.limit[first]);
    auto bits = hn::Zero(words);
    for (std::size_t j = 0; j < group_centres; ++j) {
      const auto within = hn::BitCast(words, hn::VecFromMask(tag, hn::Le(bounds.lower(j, terms), limit)));
      bits = hn::OrAnd(bits, within, hn::Set(words, static_cast<std::int32_t>(1U << j)));
    }
    hn::StoreU(bits, words, marks + first);
  }
}

/// Turns a block of each of a panel's rows into the order that the products read.
void interleave(const std::int8_t* const* rows, std::size_t width, std::uint32_t flip, std::int8_t* panel) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t c = 0; c < width; ++c) {
    for (std::size_t p = 0; p < panel_points; ++p)
      panel[c / 4 * 4 * panel_points + 4 * p + c % 4] = static_cast<std::int8_t>(rows[p][c] ^ flip);
  }
#else
  const hn::FixedTag<std::int8_t, 16> bytes;
  const hn::FixedTag<std::uint32_t, 4> quad;
  const auto flips = hn::Set(quad, flip);
  for (std::size_t p = 0; p < panel_points; p += 4) {
    for (std::size_t c = 0; c < width; c += 16) {
      const auto load = [&](std::size_t r)
                            HWY_ATTR { return hn::Xor(hn::BitCast(quad, hn::Load(bytes, rows[p + r] + c)), flips); };
      const auto store = [&](std::size_t q, auto words) HWY_ATTR {
        hn::Store(hn::BitCast(bytes, words), bytes, panel + (c + 4 * q) * panel_points + 4 * p);
      };
      const auto low02 = hn::InterleaveLower(quad, load(0), load(2));
      const auto low13 = hn::InterleaveLower(quad, load(1), load(3));
      const auto high02 = hn::InterleaveUpper(quad, load(0), load(2));
      const auto high13 = hn::InterleaveUpper(quad, load(1), load(3));
      store(0, hn::InterleaveLower(quad, low02, low13));
      store(1, hn::InterleaveUpper(quad, low02, low13));
      store(2, hn::InterleaveLower(quad, high02, high13));
      store(3, hn::InterleaveUpper(quad, high02, high13));
    }
  }
#endif
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(rank_group);
HWY_EXPORT(mark_group);
HWY_EXPORT(interleave);

void interleave_panel(std::span<const std::int8_t* const, panel_points> rows, std::size_t width, std::uint32_t flip,
                      std::int8_t* panel) {
  HWY_DYNAMIC_DISPATCH(interleave)(rows.data(), width, flip, panel);
}

Int8Scorer::Int8Scorer(const Int8Points& points, int8::Keys keys)
    : points_(points),
      keys_(keys),
      panels_(batch_panels(points.width)),
      values_(scratch<std::int8_t>(batch_size() * points.width + panel_lead)),
      shortlists_(batch_size()) {}

/// Places past the end repeat the last point.
void Int8Scorer::gather(std::span<const std::uint32_t> rows, const int8::Bound& bound) {
  const std::size_t width = points_.width;
  for (std::size_t first = 0; first < rows.size(); first += panel_points) {
    Panel& panel = panels_[first / panel_points];
    std::array<const std::int8_t*, panel_points> sources{};
    for (std::size_t p = 0; p < panel_points; ++p) {
      const std::size_t row = rows[std::min(first + p, rows.size() - 1)];
      sources[p] = &points_.values[row * width];
      for (std::size_t c = 0; c < std::min<std::size_t>(width, 1024); c += 64) __builtin_prefetch(sources[p] + c, 0, 2);
      const int8::PointBound own = bound.of(points_.terms[row]);
      panel.twice_step[p] = own.twice_step;
      panel.error[p] = own.error;
      panel.constant[p] = own.constant;
    }
    interleave_panel(sources, width, points_.product.flip, &values_[first * width]);
  }
}

std::span<const Shortlist> Int8Scorer::shortlists(std::span<const std::uint32_t> rows, const Int8Centres& centres,
                                                  const int8::Bound& bound) {
  gather(rows, bound);
  for (Panel& panel : std::span(panels_).first((rows.size() + panel_points - 1) / panel_points)) {
    panel.limit.fill(int8::bound_bits(int8::no_key));
    panel.keys.fill(panel.limit);
  }
  // With 64 classes or more, a point's nearest few centres seldom share one.
  const std::size_t class_size = std::clamp<std::size_t>(std::bit_floor(centres.groups / 2), 2, group_centres);
  const auto rank = HWY_DYNAMIC_DISPATCH(rank_group);
  multiply_panels(points_.product, values_.get(), rows.size(), centres,
                  [&](std::size_t j, std::size_t p, const std::int32_t* products) {
                    rank(products, &centres.terms[j], j, class_size, keys_, panels_[p / panel_points]);
                  });
  for (std::size_t p = 0; p < rows.size(); ++p) {
    const Panel& panel = panels_[p / panel_points];
    for (std::size_t at = 0; at < int8::shortlist_size; ++at)
      shortlists_[p].keys[at] = int8::key_bits(panel.keys[at][p % panel_points]);
    shortlists_[p].rest = keys_.floor(int8::key_bits(panel.limit[p % panel_points]));
  }
  return std::span(shortlists_).first(rows.size());
}

std::span<const std::uint32_t> Int8Scorer::candidates(std::span<const std::uint32_t> rows, std::span<const float> radii,
                                                      const Int8Centres& centres, const int8::Bound& bound) {
  gather(rows, bound);
  for (std::size_t p = 0; p < rows.size(); ++p)
    panels_[p / panel_points].limit[p % panel_points] = int8::square_above(radii[p]);
  words_.resize(rows.size() * centres.groups);
  multiply_panels(points_.product, values_.get(), rows.size(), centres,
                  [&](std::size_t j, std::size_t first, const std::int32_t* products) {
                    std::array<std::int32_t, panel_points> marks{};
                    HWY_DYNAMIC_DISPATCH(mark_group)(products, &centres.terms[j], panels_[first / panel_points],
                                                     marks.data());
                    for (std::size_t p = first; p < std::min(first + panel_points, rows.size()); ++p)
                      words_[p * centres.groups + j / group_centres] = static_cast<std::uint32_t>(marks[p - first]);
                  });
  return words_;
}

}  // namespace kmbench::engine::cpu
#endif
