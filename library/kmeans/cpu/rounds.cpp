#include "library/kmeans/cpu/rounds.hpp"

#include <algorithm>
#include <cmath>

namespace kmbench::engine::cpu {
namespace {

/// In the filter's units. A drift that took in such a move would be too coarse to skip anything afterwards.
constexpr double far_move = 0x1p44;

const SumLayout& layout_of(const Job& job) {
  static const SumLayout none({}, 1);
  return job.layout != nullptr ? *job.layout : none;
}

}  // namespace

PassAssigner::PassAssigner(const Job& job, FilterFrame frame)
    : job_(job),
      pass_{{job.host_centres(), job.points.d, std::move(frame)},
            layout_of(job),
            job.host_centres(),
            std::vector<float>(job.k),
            job.weights} {
  if (job.layout != nullptr && shares_sums(job.k, job.points.d)) shared_.emplace(job);
}

/// A point's own centre may have moved straight away from it, and the farthest-moving other centre straight at it.
void PassAssigner::follow_centres() {
  const std::span<const double> squares(job_.state.moves, job_.k);
  for_slices(Team(job_.threads, job_.k * pass_.d, 8192), job_.k,
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               for (std::size_t j = first; j < last; ++j) {
                 if (has_moved(squares[j])) pass_.pack(j, &pass_.centres[j * pass_.d]);
               }
             });
  const auto move = [&](double square) { return std::sqrt(square) * pass_.frame.scale; };
  const auto farthest = static_cast<std::size_t>(std::ranges::max_element(squares) - squares.begin());
  double runner_up = 0;
  for (std::size_t j = 0; j < job_.k; ++j) runner_up = j == farthest ? runner_up : std::max(runner_up, squares[j]);
  const std::array others{move(squares[farthest]), move(runner_up)};
  pass_.drifted_far = others[0] > far_move;
  for (std::size_t j = 0; j < job_.k; ++j) {
    const double loss = move(squares[j]) + others[j == farthest ? 1 : 0];
    // The factor and the last term make every rounding here an upward one.
    pass_.drift[j] = pass_.drifted_far ? 0 : static_cast<float>((pass_.drift[j] + loss) * (1 + 0x1p-21) + 0x1p-120);
  }
}

void PassAssigner::add_up() {
  if (shared_) return shared_->apply(changed_);
  const std::size_t size = job_.k * pass_.layout.stride();
  for_slices(Team(job_.threads, size, 4096), size, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (std::vector<std::uint64_t>& own : helpers_sums_) {
      for (std::size_t at = first; at < last; ++at) job_.state.sums[at] += std::exchange(own[at], 0);
    }
  });
}

void PassAssigner::assign(const Step& step) {
  pass_.first = step.first;
  pass_.summing = step.summing;
  if (step.first) {
    pieces_ = begin(pass_);
    const std::size_t parts = pieces_.team.parts;
    changed_.resize(shared_ ? parts : 0);
    // The spare words keep threads out of each other's cache lines.
    if (step.summing && !shared_)
      helpers_sums_.assign(parts - 1, std::vector<std::uint64_t>(job_.k * pass_.layout.stride() + 16));
    workspaces_.resize(parts);
    for (std::size_t thread = 0; thread < parts; ++thread) {
      workspaces_[thread] = {thread,
                             thread > 0 && !helpers_sums_.empty() ? helpers_sums_[thread - 1].data() : job_.state.sums,
                             shared_ ? &changed_[thread] : nullptr};
    }
  } else {
    follow_centres();
  }
  for_pieces(pieces_.team, pieces_.count,
             [&](std::size_t part, std::size_t piece) { assign_piece(pass_, piece, workspaces_[part]); });
  if (step.summing) add_up();
}

}  // namespace kmbench::engine::cpu
