// A round is an assignment, which a strategy makes, and an update by rules.hpp. The progress lies in the backend's
// memory, so a GPU gets several rounds at once and decides by itself when to stop. The host waits after each such
// batch, and is needed between rounds only to relocate points, to add across ranks, or to change strategy.
#include "library/kmeans/lloyd.hpp"

#include <climits>
#include <cstring>

#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/sparse/passes.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine {
namespace {

/// A kernel cannot be interrupted, so for a caller who watches it makes no more rounds than this.
constexpr int most_watched_rounds = 32;

/// For rows that a strategy has no room for at once. It labels every piece afresh, and adds it to the sums.
class ChunkAssigner final : public Assigner {
 public:
  ChunkAssigner(const Job& job, JobRows& rows, std::string& name) : job_(job), rows_(rows), name_(name) {}

  void assign(const Step& step) override {
    if (step.summing) job_.kernels->clear(job_.state.sums, job_.k * job_.layout->stride() * sizeof(std::uint64_t));
    name_ = label_pieces(rows_, job_.state.centres, job_.k, {}, job_.strategy, [&](const LabelledPiece& piece) {
      if (step.summing) add_piece(rows_, piece, *job_.layout, job_.k, job_.state.sums);
      job_.kernels->download(rows_of(job_.labels, piece.first, 0).data, piece.labels.data, piece.labels.bytes());
    });
    name_ += name_.empty() ? "in chunks" : " in chunks";
  }

 private:
  const Job& job_;
  JobRows& rows_;
  std::string& name_;
};

int threads_worth(const Job& job) {
  const std::size_t work = job.points.n * (job.points.d + 4) * (job.k + 16);
  return static_cast<int>(Team(job.kernels->threads(), work, 400'000).parts);
}

}  // namespace

Lloyd::Lloyd(Job& job, const Whole& whole) : job_(job), whole_(whole) {
  RoundState& state = job.state;
  const std::size_t k = job.layout != nullptr ? job.k : 0;
  const std::size_t size = k > 0 ? k * job.layout->stride() : 0;
  // One allocation of words holds the progress, the counter, the moves, the sums, what the ranks have of them,
  // their totals and the marks.
  const std::size_t totals_at = 8 + k + (ranks() != nullptr ? 2 * size : 0);
  const std::size_t bytes = (totals_at + size) * sizeof(std::uint64_t) + k;
  if (whole.in_chunks) require_room(*whole.rows, bytes);
  state_ = job.kernels->zeros(bytes);
  auto* words = static_cast<std::uint64_t*>(state_.get());
  state.progress = reinterpret_cast<Progress*>(words);
  progress_.next = job.rules.resumed(progress_);
  if (k == 0) return;
  state.blocks_done = reinterpret_cast<unsigned*>(words + 4);
  state.moves = reinterpret_cast<double*>(words + 8);
  state.sums = words + 8 + k;
  totals_ = words + totals_at;
  if (ranks() != nullptr) exchange_.emplace(job, *ranks(), state.sums + size, totals_);
  state.touched = reinterpret_cast<std::uint8_t*>(totals_ + size);

  const SumLayout& layout = *job.layout;
  std::vector<double> constants = layout.anchors;
  constants.resize(layout.anchors.size() + layout.d);
  std::memcpy(&constants[layout.anchors.size()], layout.bases.data(), layout.d * sizeof(int));
  constants_ = job.kernels->allocate(constants.size() * sizeof(double));
  job.kernels->upload(constants_.get(), constants.data(), constants.size() * sizeof(double));
  state.shape = static_cast<const SumShape&>(layout);
  state.anchors = static_cast<const double*>(constants_.get());
  state.bases = reinterpret_cast<const int*>(state.anchors + layout.anchors.size());
}

Progress Lloyd::read() const { return job_.kernels->read(job_.state.progress); }

std::unique_ptr<Assigner> Lloyd::special_assigner() {
  if (whole_.bounds.are_set()) {
    strategy_ = "bounded";
    return bounded_assigner(job_, *whole_.rows, whole_.bounds);
  }
  if (whole_.rows != nullptr && whole_.rows->sparse() != nullptr) {
    strategy_ = "sparse";
    return sparse::make_assigner(job_, *whole_.rows);
  }
  return whole_.in_chunks ? std::make_unique<ChunkAssigner>(job_, *whole_.rows, strategy_) : nullptr;
}

Progress Lloyd::run() {
  job_.threads = threads_worth(job_);
  assigner_ = special_assigner();
  if (assigner_) {
    drive();
    return progress_;
  }
  for (const Strategy* strategy = nullptr;; job_.strategy = {}) {
    strategy = next_strategy(job_.context->backend(), job_.shape(), strategy);
    const TraceRange range(strategy->name);
    const int before = progress_.rounds;
    assigner_ = strategy->make(job_);
    if (drive()) {
      strategy_ += strategy->name;
      return progress_;
    }
    if (progress_.rounds > before) {
      strategy_.append(strategy->name).append("+");
      job_.known_centres = {};
    } else if (job_.is_forced()) {
      throw Declined(does_not_apply(*strategy));
    }
    if (std::exchange(assigner_, nullptr) == nullptr) continue;
    if (job_.layout != nullptr) job_.kernels->clear(job_.state.sums, job_.k * job_.layout->stride() * sizeof *totals_);
    resume();
  }
}

bool Lloyd::label_again() {
  job_.threads = threads_worth(job_);
  // The tables are kept for any later call, so the choice does not go by the size of this one.
  Shape shape = job_.shape();
  shape.n = std::size_t{1} << 20;
  for (const Strategy* strategy = nullptr; !assigner_;) {
    strategy = next_strategy(job_.context->backend(), shape, strategy);
    if (strategy->takes_new_points) assigner_ = strategy->make(job_);
  }
  assigner_->assign({.first = true, .summing = false});
  assigner_->forget_points();
  if (read().next != Next::hand_over) return true;
  resume();
  return false;
}

void Lloyd::resume() {
  progress_.next = job_.rules.resumed(progress_);
  job_.kernels->upload(job_.state.progress, &progress_, sizeof progress_);
}

Lloyd::Pace Lloyd::pace() const {
  const Assigner::Traits traits = assigner_ ? assigner_->traits() : Assigner::Traits{};
  const Rules& rules = job_.rules;
  const bool fuses = traits.fuses && ranks() == nullptr && job_.weights == nullptr && !rules.cosine;
  const bool watched =
      job_.context->is_watched(traits.round_seconds * (fuses ? rules.max_iter : traits.rounds_at_once));
  if (fuses) return {1, watched ? most_watched_rounds - 1 : INT_MAX, true};
  return {watched || is_synchronous() ? 1 : traits.rounds_at_once, 0, traits.fuses};
}

/// Returns false if the strategy hands over.
bool Lloyd::drive() {
  const auto [at_once, closes, writes_early] = pace();
  const int max_iter = job_.rules.max_iter;
  for (Step step{.closes = closes};;) {
    const int rounds = progress_.next == Next::round ? std::min(at_once, max_iter - progress_.rounds) : 0;
    const bool ends = rounds == 0 || (at_once > 1 && progress_.rounds + rounds == max_iter);
    if (!queue(step, rounds, ends)) return false;
    // Such a kernel nearly always ends the fit, so its labels need not wait for the host.
    const bool written = writes_early && (ends || closes == INT_MAX);
    if (written) assigner_->write_labels();
    progress_ = read();
    if (progress_.next == Next::hand_over) return false;
    const bool done = progress_.next == Next::nothing || (ends && progress_.next != Next::relocation);
    if (done && !written) assigner_->write_labels();
    if (progress_.next == Next::relocation) relocate();
    if (rounds > 0) report();
    // Relocation has written the labels.
    if (done || progress_.next == Next::nothing) return true;
  }
}

void Lloyd::report() const {
  whole_.restart ? job_.context->report({*whole_.restart, progress_.rounds}) : check_stop();
}

/// So many rounds, and if it `ends`, the last assignment. Returns as `assign` does.
bool Lloyd::queue(Step& step, int rounds, bool ends) {
  step.summing = true;
  for (int queued = 0; queued < rounds; ++queued) {
    if (!assign(step)) return false;
    if (exchange_) exchange_->add();
    update(job_.rules.relocates);
  }
  step.summing = false;
  return !ends || assign(step);
}

/// Returns false if the strategy is known to have handed over.
bool Lloyd::assign(Step& step) {
  if (assigner_) assigner_->assign(step);
  const bool failed = !assigner_ || (is_synchronous() && read().next == Next::hand_over);
  // Otherwise each rank chooses its strategies by itself, since all of them add the same sums once a round.
  const bool declines_together = std::exchange(step.first, false) && job_.is_forced() && ranks() != nullptr;
  return !(declines_together ? ranks()->any(failed) : failed);
}

void Lloyd::update(bool stops_for_empty, bool none_to_take) {
  Update update{job_.rules, job_.state, job_.k, stops_for_empty, none_to_take};
  update.state.sums = totals_;
  if (std::exchange(may_move_any_, false) || ranks() != nullptr || !assigner_->traits().marks_touched)
    update.state.touched = nullptr;
  job_.kernels->move_centres(update);
}

/// Ends the open round. The points move in the totals alone, and only for this update: their labels, and the sums that
/// the strategy goes on from, stay as the assignment left them.
void Lloyd::relocate() {
  const TraceRange range("relocate");
  RowKernels& kernels = *job_.kernels;
  const SumLayout& layout = *job_.layout;
  assigner_->write_labels();
  const std::vector<std::size_t> empty = kernels.empty_clusters(layout, totals_, job_.k);
  const std::vector<KeyedRow> taken =
      farthest_rows(*whole_.rows, job_, whole_.in_chunks ? Memory::host : kernels.memory(), empty.size());
  std::vector<SumChange> changes;
  if (!taken.empty()) {
    const std::vector<double> values = whole_.rows->gather(places_of(taken));
    for (std::size_t t = 0; t < taken.size(); ++t) {
      layout.cut_row(taken[t].weight, &values[t * layout.d], [&](std::size_t at, std::uint64_t limb) {
        changes.push_back({empty[t] * layout.stride() + at, limb});
        changes.push_back({taken[t].label * layout.stride() + at, -limb});
      });
    }
  }
  resume();
  kernels.change_sums(totals_, changes);
  may_move_any_ = true;
  update(false, taken.empty());
  may_move_any_ = true;
  for (SumChange& change : changes) change.amount = -change.amount;
  kernels.change_sums(totals_, changes);
  progress_ = read();
}

}  // namespace kmbench::engine
