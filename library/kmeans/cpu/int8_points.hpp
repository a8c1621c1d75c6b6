// A round of the CPU's `int8`, for a piece of the points. skipping.hpp has the idea.
#pragma once

#include <atomic>

#include "library/distance/int8_scorer.hpp"
#include "library/kmeans/cpu/shared_sums.hpp"
#include "library/kmeans/skipping.hpp"

namespace kmbench::engine::cpu {

struct alignas(64) KeptKeys : std::array<int8::Key, int8::shortlist_size> {};

/// What all the threads share.
struct Int8Pass {
  const Job& job;
  Int8Points points;
  Int8Centres packed;
  int8::Bound bound;
  int8::Keys keys;
  std::span<const double> centres;
  Scratch<float> shifted;  ///< the centres in float32, scaled and shifted
  std::vector<float> moves;

  Scratch<KeptKeys> shortlists;
  Scratch<int8::Limits> limits;
  int8::GapSample sample;
  std::vector<float> gaps;

  int8::Plan plan;
  Int8Centres fast;
  Step step;

  explicit Int8Pass(const Job& of);
};

/// One thread's part.
class alignas(64) Int8Thread {
 public:
  Int8Thread(Int8Pass& pass, Relabellings& changed);

  /// Brings the labels of some rows up to date. Returns the distances that it took in float32, or their worth.
  std::size_t assign(std::size_t first, std::size_t last);

 private:
  using Rows = std::span<const std::uint32_t>;

  template <class Body>
  void in_batches(Rows rows, const Body& body);
  void drift(std::uint32_t row, const Shortlist* fast);
  void adopt(std::uint32_t row, const Shortlist& scored);
  void decide(std::uint32_t row);
  void compare_with_all(std::uint32_t row);
  void recheck(std::uint32_t row);
  void recheck_crowded(Rows rows);
  float enter(int8::Contest& contest, std::uint32_t row, std::uint32_t j);
  void settle(std::uint32_t row, std::uint32_t nearest);
  [[nodiscard]] float upper_from(std::uint32_t row, int8::Key scored, std::uint32_t centre) const;

  Int8Pass& pass_;
  Int8Scorer scorer_;
  Relabellings& changed_;
  std::vector<std::uint32_t> all_;
  std::vector<std::uint32_t> unscored_;  ///< to be scored against all the centres
  std::vector<std::uint32_t> doubtful_;  ///< with several candidates
  std::vector<std::uint32_t> crowded_;   ///< with more than their shortlists hold
  std::vector<float> shifted_;           ///< the point that is being rechecked
  std::size_t work_ = 0;
};

}  // namespace kmbench::engine::cpu
