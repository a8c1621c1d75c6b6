#include "library/kmeans/cpu/int8_points.hpp"

#include <numeric>
#include "library/distance/clamp.hpp"
#include "library/kmeans/cpu/strategies.hpp"

namespace kmbench::engine::cpu {

using int8::Key;

Int8Pass::Int8Pass(const Job& of)
    : job(of),
      points(Int8Frame(job.sample(), job.points.type, clamp::scale_for(job.sample(), job.columns), job.threads)),
      packed(job.k, points.width),
      bound(points.first_bound()),
      keys(int8::Keys::for_centres(job.k)),
      centres(job.host_centres()),
      shifted(scratch<float>(job.k * points.width)),
      moves(job.k),
      fast(0, points.width) {}

Int8Thread::Int8Thread(Int8Pass& pass, Relabellings& changed)
    : pass_(pass), scorer_(pass.points, pass.keys), changed_(changed), shifted_(pass.points.width) {}

template <class Body>
void Int8Thread::in_batches(Rows rows, const Body& body) {
  for (std::size_t done = 0; done < rows.size(); done += scorer_.batch_size())
    body(rows.subspan(done, std::min(scorer_.batch_size(), rows.size() - done)));
}

float Int8Thread::upper_from(std::uint32_t row, Key scored, std::uint32_t centre) const {
  return pass_.bound.of(pass_.points.terms[row]).upper_distance(pass_.keys.ceiling(scored), pass_.packed.terms[centre]);
}

void Int8Thread::settle(std::uint32_t row, std::uint32_t nearest) {
  const auto from = pass_.step.first ? Relabelling::nowhere : static_cast<std::uint32_t>(pass_.job.labels.at(row));
  if (from == nearest) return;
  if (pass_.step.summing) changed_.push_back({row, from});
  pass_.job.labels.set(row, nearest);
}

/// For a point whose upper bound does not hold. It is scored afresh in every round.
void Int8Thread::compare_with_all(std::uint32_t row) {
  if (pass_.job.radius != 0) return pass_.job.hand_over();
  std::vector<std::uint32_t> centres(pass_.job.k);
  std::iota(centres.begin(), centres.end(), 0);
  work_ += centres.size();
  pass_.limits[row].rest = 0;
  settle(row, nearest_among(pass_.job, row, centres));
}

void Int8Thread::decide(std::uint32_t row) {
  const int8::Limits limits = pass_.limits[row];
  if (!clamp::trusts(pass_.points.terms[row].squares, limits.upper * limits.upper)) return compare_with_all(row);
  const int8::Keys keys = pass_.keys;
  const Key greatest = int8::key_bits(limits.upper) | keys.index_mask;
  unsigned candidates = 0;
  Key found = 0;
  for (const Key key : pass_.shortlists[row]) {
    candidates += key <= greatest ? 1 : 0;
    found |= key <= greatest ? key : 0;
  }
  if (candidates == 1 && limits.rest > limits.upper) return settle(row, keys.index(found));
  doubtful_.push_back(row);
}

void Int8Thread::drift(std::uint32_t row, const Shortlist* fast) {
  const int8::Keys keys = pass_.keys;
  const float slow = pass_.plan.slow;
  KeptKeys& list = pass_.shortlists[row];
  int8::Limits& limits = pass_.limits[row];
  limits = {int8::raised(limits.upper, pass_.moves[pass_.job.labels.at(row)]), int8::lowered(limits.rest, slow)};
  std::array<float, int8::shortlist_size> moves;  // NOLINT(*-member-init)
  for (std::size_t at = 0; at < list.size(); ++at) moves[at] = pass_.moves[keys.index(list[at])];
  for (std::size_t at = 0; at < list.size(); ++at) list[at] = int8::drifted(keys, list[at], moves[at], slow);
  if (fast != nullptr) {
    limits.rest = std::min(limits.rest, int8::root_below(fast->rest));
    for (const Key scored : fast->keys) {
      if (scored >= int8::no_key) break;
      const std::uint32_t centre = pass_.plan.fast[keys.index(scored)];
      const Key key = int8::to_distance(keys, scored, centre);
      if (keys.floor(key) >= limits.rest) break;
      if (keys.floor(key) < limits.upper) limits.upper = std::min(limits.upper, upper_from(row, scored, centre));
      limits.rest = std::min(limits.rest, keys.floor(int8::insert<int8::shortlist_size>(list.data(), key)));
    }
  }
  if (limits.rest > limits.upper) return decide(row);
  unscored_.push_back(row);
}

void Int8Thread::adopt(std::uint32_t row, const Shortlist& scored) {
  const int8::Keys keys = pass_.keys;
  KeptKeys& list = pass_.shortlists[row];
  for (std::size_t at = 0; at < list.size(); ++at)
    list[at] = int8::to_distance(keys, scored.keys[at], keys.index(scored.keys[at]));
  const int8::Limits limits{upper_from(row, scored.keys[0], keys.index(scored.keys[0])), int8::root_below(scored.rest)};
  pass_.limits[row] = limits;
  if (pass_.sample.has(row)) pass_.gaps[row >> pass_.sample.shift] = int8::gap_of(keys, list.data(), limits);
  decide(row);
}

/// Returns the centre's lower bound.
float Int8Thread::enter(int8::Contest& contest, std::uint32_t row, std::uint32_t j) {
  const Int8Points& points = pass_.points;
  const int8::Rechecked own =
      recheck_shifted(shifted_.data(), &pass_.shifted[j * points.width], points.width, points.terms[row]);
  const bool overlaps = contest.overlaps(own);
  work_ += overlaps ? 8 : 1;
  contest.enter(j, own, overlaps && nearest_among(pass_.job, row, std::array{j, contest.nearest}) == j);
  return own.lower;
}

/// The likeliest candidates go first, since each distance tightens the upper bound and may rule out the others.
void Int8Thread::recheck(std::uint32_t row) {
  const int8::Keys keys = pass_.keys;
  int8::Limits& limits = pass_.limits[row];
  KeptKeys& list = pass_.shortlists[row];
  pass_.points.shift(row, shifted_.data());
  int8::Contest contest;
  for (KeptKeys waiting = list;;) {
    Key least = int8::no_key;
    for (const Key key : waiting) least = std::min(least, key);
    if (keys.floor(least) > limits.upper) break;
    const Key fresh = keys.make(enter(contest, row, keys.index(least)), keys.index(least));
    limits.upper = std::min(limits.upper, contest.bounds.upper);
    for (std::size_t at = 0; at < list.size(); ++at) {
      list[at] = waiting[at] == least ? fresh : list[at];
      waiting[at] = waiting[at] == least ? int8::no_key : waiting[at];
    }
  }
  if (limits.rest > limits.upper) return settle(row, contest.nearest);
  crowded_.push_back(row);
}

void Int8Thread::recheck_crowded(Rows rows) {
  std::vector<float> radii;
  for (const std::uint32_t row : rows) radii.push_back(pass_.limits[row].upper);
  const std::uint32_t* word = scorer_.candidates(rows, radii, pass_.packed, pass_.bound).data();
  for (const std::uint32_t row : rows) {
    pass_.points.shift(row, shifted_.data());
    int8::Contest contest;
    for (std::size_t group = 0; group < pass_.packed.groups; ++group) {
      for (std::uint32_t bits = *word++; bits != 0; bits &= bits - 1)
        enter(contest, row,
              static_cast<std::uint32_t>(group * group_centres) + static_cast<std::uint32_t>(std::countr_zero(bits)));
    }
    settle(row, contest.nearest);
  }
}

std::size_t Int8Thread::assign(std::size_t first, std::size_t last) {
  all_.resize(last - first);
  std::iota(all_.begin(), all_.end(), static_cast<std::uint32_t>(first));
  unscored_.clear();
  doubtful_.clear();
  crowded_.clear();
  work_ = 0;
  if (pass_.plan.afresh) {
    unscored_ = all_;
  } else if (pass_.plan.fast.empty()) {
    for (const std::uint32_t row : all_) drift(row, nullptr);
  } else {
    in_batches(all_, [&](Rows rows) {
      const std::span<const Shortlist> lists = scorer_.shortlists(rows, pass_.fast, pass_.bound);
      for (std::size_t p = 0; p < rows.size(); ++p) drift(rows[p], &lists[p]);
    });
  }
  in_batches(unscored_, [&](Rows rows) {
    const std::span<const Shortlist> lists = scorer_.shortlists(rows, pass_.packed, pass_.bound);
    for (std::size_t p = 0; p < rows.size(); ++p) adopt(rows[p], lists[p]);
  });
  for (std::size_t at = 0; at < doubtful_.size(); ++at) {
    if (at + 2 < doubtful_.size()) prefetch_row(pass_.points.rows, doubtful_[at + 2]);
    recheck(doubtful_[at]);
  }
  in_batches(crowded_, [&](Rows rows) { recheck_crowded(rows); });
  return work_;
}

}  // namespace kmbench::engine::cpu
