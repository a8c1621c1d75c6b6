// nominees.hpp on the CPU, with a point in each lane of a vector. A group of centres is a class.
#include "library/core/simd.hpp"
#include "library/distance/int8_scorer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/distance/nominator.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

static_assert(group_centres == int8::class_size);

/// Without `Lists`, the first two places keep the two nearest of all.
template <bool Lists>
void nominate_from(const std::int32_t* products, const int8::CentreTerms* terms, std::size_t group,
                   Nominator::Panel& panel) {
  const hn::CappedTag<float, 16> tag;
  const hn::RebindToSigned<decltype(tag)> words;
  constexpr std::size_t length = Lists ? int8::list_length / int8::list_parts : 2;
  const std::size_t begin = Lists ? group % int8::list_parts * length : 0;
  for (std::size_t first = 0; first < panel_points; first += hn::Lanes(tag)) {
    const auto twice_step = hn::Load(tag, &panel.twice_step[first]);
    const auto squares = hn::Load(tag, &panel.squares[first]);
    auto best = hn::Set(words, INT32_MAX);
    auto second = best;
#pragma GCC unroll 32
    for (std::int32_t j = 0; j < std::int32_t{int8::class_size}; ++j) {
      const auto product = hn::ConvertTo(tag, hn::Load(words, products + j * panel_points + first));
      const auto twice = hn::Mul(hn::Mul(product, twice_step), hn::Set(tag, terms[j].step));
      const auto distance = hn::Add(hn::Sub(hn::Set(tag, terms[j].constant), twice), squares);
      const auto key =
          hn::OrAnd(hn::Set(words, j), hn::BitCast(words, distance), hn::Set(words, -std::int32_t{int8::class_size}));
      if (!Lists) second = hn::Min(second, hn::Max(best, key));
      best = hn::Min(best, key);
    }
    const auto enter = [&](auto key) HWY_ATTR {
      if (hn::AllFalse(words, hn::Lt(key, hn::Load(words, &panel.keys[begin + length - 1][first])))) return;
      auto own = hn::Set(words, static_cast<std::int32_t>(group));
      const auto entering = key;
      for (std::size_t at = begin; at < begin + length; ++at) {
        const auto held = hn::Load(words, &panel.keys[at][first]);
        const auto holder = hn::Load(words, &panel.groups[at][first]);
        const auto wins = hn::Lt(entering, held);
        hn::Store(hn::Min(key, held), words, &panel.keys[at][first]);
        hn::Store(hn::IfThenElse(wins, own, holder), words, &panel.groups[at][first]);
        key = hn::Max(key, held);
        own = hn::IfThenElse(wins, holder, own);
      }
    };
    enter(best);
    if (!Lists) enter(second);
  }
}

void nominate_group(const std::int32_t* products, const int8::CentreTerms* terms, std::size_t group, bool lists,
                    Nominator::Panel& panel) {
  (lists ? nominate_from<true> : nominate_from<false>)(products, terms, group, panel);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(nominate_group);

Nominator::Nominator(const Int8Product& product, std::size_t width)
    : product_(product),
      panels_(Int8Scorer::batch_panels(width)),
      values_(scratch<std::int8_t>(panels_.size() * panel_points * width + panel_lead)),
      found_(panels_.size() * panel_points) {}

const int8::NearestTwo* Nominator::nominate(const std::int8_t* values, const int8::RoundedRow* rows,
                                            std::span<const std::uint32_t> chosen, const Int8Centres& centres,
                                            std::uint32_t* lists) {
  const std::size_t width = centres.width;
  for (std::size_t first = 0; first < chosen.size(); first += panel_points) {
    Panel& panel = panels_[first / panel_points];
    std::array<const std::int8_t*, panel_points> sources{};
    for (std::size_t p = 0; p < panel_points; ++p) {
      const std::size_t row = chosen[std::min(first + p, chosen.size() - 1)];
      sources[p] = values + row * width;
      for (std::size_t c = 0; c < std::min<std::size_t>(width, 1024); c += 64) __builtin_prefetch(sources[p] + c, 0, 2);
      panel.twice_step[p] = 2 * rows[row].step;
      panel.squares[p] = rows[row].squares;
    }
    for (auto& keys : panel.keys) keys.fill(int8::no_key);
    interleave_panel(sources, width, product_.flip, &values_[first * width]);
  }
  const auto nominate = HWY_DYNAMIC_DISPATCH(nominate_group);
  multiply_panels(
      product_, values_.get(), chosen.size(), centres, [&](std::size_t j, std::size_t p, const std::int32_t* products) {
        nominate(products, &centres.terms[j], j / group_centres, lists != nullptr, panels_[p / panel_points]);
      });
  for (std::size_t p = 0; p < chosen.size(); ++p) {
    const Panel& panel = panels_[p / panel_points];
    found_[p] = {};
    for (std::size_t at = 0; at < (lists != nullptr ? int8::list_length : 2); ++at) {
      const int8::Key key = panel.keys[at][p % panel_points];
      const auto nominee = int8::Nominee::in_class(key, panel.groups[at][p % panel_points]);
      found_[p].enter(nominee);
      if (lists != nullptr && rows[chosen[p]].multiplier != 0)
        lists[std::size_t{chosen[p]} * int8::list_length + at] = nominee.centre();
    }
  }
  return found_.data();
}

}  // namespace kmbench::engine::cpu
#endif
