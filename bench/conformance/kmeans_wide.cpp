// Seeded k-means cases of many columns or many centres, with sizes on either side of the scorers' blocks and tiles.
#include <fmt/core.h>

#include "bench/conformance/cases.hpp"
#include "bench/conformance/wide_tables.hpp"

namespace kmbench::bench {
namespace {

/// Collects the cases, and gives each a seed of its own.
struct WideCases {
  std::vector<ConformanceCase> all;

  void add(WideKind kind, const Shape& shape, int max_iter) {
    add(std::string(word_for(kind)), shape, max_iter,
        [=](std::uint64_t seed) { return wide_input(kind, shape, seed); });
  }

  void add(const TiedGroups& groups, const Shape& shape, int max_iter) {
    add(fmt::format("{}ties among {} {} centres", groups.late ? "late " : "", groups.size,
                    groups.adjacent ? "adjacent" : "scattered"),
        shape, max_iter, [=](std::uint64_t seed) { return tied_input(groups, shape, seed); });
  }

  /// The same, for the few that also run under a sanitizer.
  template <class Kind>
  void add_small(const Kind& kind, const Shape& shape, int max_iter) {
    add(kind, shape, max_iter);
    all.back().large = false;
  }

 private:
  void add(const std::string& kind, const Shape& shape, int max_iter,
           const std::function<KMeansInput(std::uint64_t)>& input_for) {
    all.push_back(exact_case(kind, shape, max_iter, all.size() + 1, input_for));
  }
};

void add_wide_shapes(WideCases& cases) {
  using enum Element;
  using enum WideKind;
  cases.add(low_rank, {255, 63, 31, float32, false, 1}, 8);
  cases.add(low_rank, {256, 64, 32, uint8, true, 2}, 8);
  cases.add(low_rank, {257, 65, 33, float64, false, 3}, 8);
  cases.add(noise, {1023, 127, 127, uint16, false, 2}, 3);
  cases.add(low_rank, {1024, 128, 128, float32, false, 4}, 4);
  cases.add(low_rank, {1025, 129, 129, uint8, false, 2}, 4);
  cases.add(low_rank, {769, 192, 255, uint16, true, 5}, 2);
  cases.add(low_rank, {511, 384, 256, float32, false, 2}, 2);
  cases.add(noise, {513, 384, 257, float32, false, 3}, 1);
  cases.add(low_rank, {383, 640, 65, float64, false, 2}, 3);
  cases.add(low_rank, {385, 768, 63, float32, false, 7}, 3);
  cases.add(noise, {129, 1000, 17, uint8, false, 2}, 3);
  cases.add(low_rank, {127, 1536, 33, float32, false, 2}, 4);
  cases.add(noise, {128, 4096, 16, float32, false, 2}, 2);
  cases.add(low_rank, {97, 4096, 15, uint8, true, 3}, 3);
  cases.add(low_rank, {33, 4095, 3, float64, false, 1}, 3);
  cases.add(low_rank, {31, 1536, 513, float32, false, 2}, 0);
  cases.add(low_rank, {1, 384, 1, float32, false, 2}, 2);
  cases.add(low_rank, {32, 640, 1, uint16, false, 2}, 2);
  cases.add(noise, {33, 768, 2, float64, false, 2}, 5);
  cases.add(noise, {129, 130, 129, float32, false, 2}, 2);
  // Rounds would need as many points as centres, which is beyond the reference.
  cases.add(low_rank, {129, 32, 65'536, uint8, false, 2}, 0);
  cases.add(low_rank, {255, 32, 65'537, float32, false, 2}, 0);
  cases.add(TiedGroups{3, false}, {257, 33, 70'002, float32, false, 2}, 0);
}

void add_wide_ties(WideCases& cases) {
  using enum Element;
  cases.add(TiedGroups{2, true}, {513, 384, 96, float32, false, 2}, 0);
  cases.add(TiedGroups{2, false}, {1025, 64, 513, float64, false, 2}, 2);
  cases.add(TiedGroups{2, false}, {65, 4096, 32, float32, false, 2}, 0);
  cases.add(TiedGroups{3, true}, {300, 1000, 144, uint8, false, 3}, 0);
  cases.add(TiedGroups{3, false}, {385, 129, 289, uint16, true, 2}, 2);
  cases.add(TiedGroups{3, true}, {100, 1536, 48, float64, false, 1}, 1);
  // On either side of the most candidates that a first pass keeps.
  for (const std::size_t size : {15, 16, 17}) {
    cases.add(TiedGroups{size, size == 16}, {300, 128, 16 * size, float32, false, 2}, 1);
  }
  cases.add_small(TiedGroups{20, false}, {97, 65, 321, float32, false, 2}, 0);
  cases.add(TiedGroups{20, true}, {192, 768, 320, float64, false, 2}, 0);
  cases.add(TiedGroups{20, true}, {400, 63, 320, uint8, true, 2}, 2);
  cases.add(TiedGroups{200, true}, {129, 128, 3200, float32, false, 2}, 0);
  cases.add(TiedGroups{200, false}, {64, 640, 1601, uint16, false, 3}, 0);
  cases.add(TiedGroups{200, false}, {1001, 64, 1000, float64, false, 2}, 1);
  // With one round the tie decides the labels, and with more it moves the centres.
  cases.add(TiedGroups{2, false, true}, {600, 128, 288, float32, false, 2}, 1);
  cases.add(TiedGroups{3, true, true}, {256, 384, 64, uint8, false, 2}, 4);
  cases.add(TiedGroups{20, false, true}, {672, 65, 336, float64, false, 2}, 3);
  cases.add(TiedGroups{200, true, true}, {810, 64, 804, float32, false, 2}, 2);
}

void add_wide_values(WideCases& cases) {
  using enum Element;
  using enum WideKind;
  cases.add(repeated, {600, 129, 300, float32, false, 2}, 3);
  cases.add(repeated, {200, 384, 40, uint8, true, 3}, 3);
  cases.add(constant, {130, 200, 33, float32, false, 2}, 2);
  cases.add_small(hollow, {136, 129, 34, uint8, false, 2}, 3);
  cases.add(hollow, {520, 64, 260, float64, false, 2}, 3);
  cases.add(sparse, {500, 256, 70, float32, false, 2}, 4);
  cases.add(sparse, {600, 65, 270, uint16, true, 2}, 3);
  cases.add(far_start, {700, 64, 280, float32, false, 2}, 5);
  cases.add(far_start, {300, 384, 40, uint8, false, 2}, 4);
  cases.add_small(far_points, {200, 70, 20, float32, false, 2}, 3);
  for (const WideKind kind : {far_points, unequal_norms, huge_column, distant, small, subnormal, huge, many_limbs}) {
    cases.add(kind, {257, 200, 37, float64, false, 3}, 4);
    cases.add(kind, {640, 65, 260, float32, false, 2}, 4);
  }
}

/// Most points are skipped in the later rounds, while a few centres still move fast.
void add_long_runs(WideCases& cases) {
  using enum Element;
  using enum WideKind;
  cases.add_small(crowded_start, {800, 32, 40, float32, false, 2}, 20);
  cases.add_small(crowded_start, {1100, 32, 260, float32, false, 2}, 6);
  cases.add(low_rank, {6000, 40, 300, float32, false, 3}, 40);
  cases.add(crowded_start, {2600, 129, 300, uint8, false, 2}, 22);
  cases.add(crowded_start, {4200, 33, 513, float64, false, 4}, 30);
  cases.add(crowded_start, {3000, 64, 300, uint16, true, 2}, 22);
  cases.add(crowded_start, {8800, 32, 1100, float32, false, 4}, 20);
}

}  // namespace

std::vector<ConformanceCase> wide_kmeans_cases() {
  WideCases cases;
  add_wide_shapes(cases);
  add_wide_ties(cases);
  add_wide_values(cases);
  add_long_runs(cases);
  return cases.all;
}

}  // namespace kmbench::bench
