// `int8`, the strategy for many columns and centres. The points and centres are rounded to 8-bit integers, and one
// integer product bounds every distance (distance/int8.hpp). That leaves most points one or two candidates, which are
// measured more finely. `int8-mma` differs only in its tensor-core instruction.
//
// The bound cannot tell apart centres that lie close together beside their distance from the mean of the data. Unless
// it is forced, the strategy hands over in the first round whose rechecks would cost more than the next strategy. It
// also hands over if a centre starts so far from the points that it cannot be packed.
//
// This is the host side. An assignment has these steps:
//
// 1. Plan it from the centres' moves, and pack those that moved.
// 2. Score every point against the fast centres, and lower the kept bounds by the others' moves (skipping.hpp).
// 3. Score the points whose bounds are used up against all the centres. The first assignment begins here.
// 4. Recheck the points that have several candidates.
// 5. For a point with more candidates than its shortlist holds, list them by a second product, and recheck those.
// 6. Update the sums from the points that changed cluster.
//
// The plan and the lists' lengths stay on the card, so the host queues the same kernels whatever they are.
#include "library/kmeans/cuda/int8_pass.hpp"
#include "library/kmeans/cuda/strategies.hpp"

namespace kmbench::engine::gpu {
namespace {

/// If the crowded points could take more turns than this, the host waits to learn how many there are.
constexpr unsigned most_queued_turns = 4;

/// Prepared centres keep their room for so many values of points, since allocating it would take longer than using it.
constexpr std::size_t most_kept_values = std::size_t{1} << 20;

/// As measured on an H100. In few columns a score costs its ranking, and in many its product. A point costs its
/// reading, and a recheck that of three 16-bit rows.
int8::Costs costs_for(std::size_t d) {
  const double share = std::min(1.0, 0.3 + static_cast<double>(d) / 550);
  return {tile_centres, 200 * share, 350 * share};
}

class Int8Assigner final : public Assigner {
 public:
  Int8Assigner(const Job& job, Int8Scorer scorer);

  void assign(const Step& step) override;

  void forget_points() override {
    if (room_for_ * packed_width(job_.points.d) <= most_kept_values) return;
    points_.clear();
    room_for_ = 0;
  }

  [[nodiscard]] Traits traits() const override {
    const double products = static_cast<double>(job_.points.n * job_.points.d) * static_cast<double>(job_.k + 256);
    return {.rounds_at_once = 10, .round_seconds = 2e-14 * products, .marks_touched = true};
  }

 private:
  [[nodiscard]] Product product_of(const PackedCentres& centres, const RowList& list) const {
    return {pass_.points, centres, pass_.keys, list};
  }
  [[nodiscard]] unsigned n() const { return static_cast<unsigned>(job_.points.n); }

  void make_room();
  void take_points();
  void follow_centres();
  void recheck_crowded();

  const Job& job_;
  Gpu& gpu_;
  Int8Scorer scorer_;
  Frame frame_;
  cuda::Arrays tables_;
  cuda::Arrays points_;
  std::size_t room_for_ = 0;  ///< points
  Int8Pass pass_;
  PackedCentres fast_{};
  Buckets buckets_{};
  unsigned* room_ = nullptr;  ///< serves in turn for the fast scores, the verdicts, the candidates and the sort
  unsigned crowded_at_once_ = 0;
};

Int8Assigner::Int8Assigner(const Job& job, Int8Scorer scorer)
    : job_(job),
      gpu_(gpu_of(job)),
      scorer_(scorer),
      frame_(gpu_, job.points, job.sample(), int8::scale_for(job.columns)),
      tables_(gpu_),
      points_(gpu_) {
  const std::size_t k = job.k;
  pass_.frame = static_cast<const FramedRows&>(frame_);
  pass_.packed = allocate_table(gpu_, tables_, k, job.points.d, true);
  pass_.keys = int8::Keys::for_centres(k);
  pass_.k = static_cast<unsigned>(k);
  pass_.centres = job.state.centres;
  pass_.progress = job.state.progress;
  pass_.tally = tables_.add<Tally>(1);
  pass_.scoring = job.is_forced() ? int8::never_gives_up : k / (job.points.d <= most_tensor_columns ? 64 : 4);
  queue_pack_centres(gpu_, frame_.around(pass_.centres, k), nullptr, pass_.packed);
  make_room();
  if (job.layout == nullptr) return;
  pass_.moves = tables_.add<float>(k);
  pass_.fast = tables_.add<unsigned>(k / 2);
  fast_ = allocate_table(gpu_, tables_, k / 2 / tile_centres * tile_centres, job.points.d, false);
  fast_.bound = pass_.packed.bound;
  const std::size_t buckets = Buckets::size_for(k);
  buckets_ = {Buckets::shift_for(k), tables_.add<unsigned>(buckets, true), tables_.add<unsigned>(buckets),
              reinterpret_cast<uint2*>(room_)};
}

void Int8Assigner::make_room() {
  const std::size_t count = job_.points.n;
  if (count <= room_for_) return;
  room_for_ = 0;
  points_.clear();
  const std::size_t bytes = count * packed_width(job_.points.d);
  pass_.points = {points_.add<std::int8_t>(bytes),
                  keeps_fine_points(job_.points.type) ? points_.add<std::int8_t>(bytes) : nullptr,
                  points_.add<int8::PointTerms>(count), chunks_for(job_.points.d)};
  pass_.shortlists = points_.add<int8::Key>(count * int8::shortlist_size);
  pass_.limits = points_.add<int8::Limits>(count);
  pass_.gaps = points_.add<float>(int8::GapSample::most);
  pass_.unscored = points_.add<unsigned>(count);
  pass_.doubtful = points_.add<unsigned>(count);
  pass_.changed = points_.add<Relabelled>(count);
  const std::size_t crowded_words = std::size_t{4} * pass_.packed.tiles;
  const std::size_t words =
      std::max(count * (int8::shortlist_size + 2), std::min<std::size_t>(count, 512) * crowded_words);
  room_ = points_.add<unsigned>(words);
  crowded_at_once_ = static_cast<unsigned>(std::min(count, words / crowded_words));
  room_for_ = count;
}

void Int8Assigner::take_points() {
  make_room();
  pass_.frame.rows = job_.points;
  pass_.labels = job_.labels;
  pass_.sample = int8::GapSample::of_points(n());
  job_.kernels->clear(pass_.tally, sizeof(Tally));
  queue_pack_points(gpu_, pass_.frame, pass_.points);
}

void Int8Assigner::follow_centres() {
  queue_plan(gpu_, pass_, job_.state.moves, costs_for(job_.points.d));
  queue_pack_centres(gpu_, frame_.around(pass_.centres, pass_.k), pass_.moves, pass_.packed);
  const Shortlists lists{reinterpret_cast<int8::Key*>(room_),
                         reinterpret_cast<int8::Limits*>(room_ + std::size_t{n()} * int8::shortlist_size), nullptr};
  const auto score_fast = [&](unsigned tiles, const unsigned* points) {
    Product product = product_of(fast_, {nullptr, points, n()});
    product.centres.tiles = tiles;
    product.centre_count = &pass_.tally->fast;
    scorer_.shortlists(gpu_, product, lists);
  };
  if (fast_.tiles > 0) {
    queue_choose_centres(gpu_, pass_.packed, pass_.points.chunks, pass_.fast, &pass_.tally->fast, fast_);
    score_fast(few_tiles, &pass_.tally->fast_points[0]);
  }
  if (fast_.tiles > few_tiles) score_fast(fast_.tiles, &pass_.tally->fast_points[1]);
  queue_drift(gpu_, pass_, lists);
}

void Int8Assigner::recheck_crowded() {
  const bool waits = cuda::blocks_for(n(), crowded_at_once_) > most_queued_turns;
  const unsigned most = waits ? job_.kernels->read(&pass_.tally->crowded) : n();
  for (unsigned done = 0; done < most; done += crowded_at_once_) {
    const RowList list{pass_.unscored, &pass_.tally->crowded, std::min(crowded_at_once_, most - done), done};
    scorer_.candidates(gpu_, product_of(pass_.packed, list), {pass_.limits, room_});
    queue_recheck_crowded(gpu_, pass_, list, room_);
    if (waits && done > 0 && job_.kernels->read(pass_.progress).next == Next::hand_over) return;
  }
}

void Int8Assigner::assign(const Step& step) {
  static_cast<Step&>(pass_) = step;
  step.first ? take_points() : follow_centres();
  const RowList list =
      step.first ? RowList{nullptr, nullptr, n()} : RowList{pass_.unscored, &pass_.tally->unscored, n()};
  scorer_.shortlists(gpu_, product_of(pass_.packed, list), {pass_.shortlists, pass_.limits, room_});
  queue_adopt(gpu_, pass_, list, room_);
  queue_recheck(gpu_, pass_);
  recheck_crowded();
  if (!step.summing) return;
  const RoundState& state = job_.state;
  queue_sums(gpu_, {job_.points, job_.weights, job_.labels, pass_.k, step.first, pass_.changed, &pass_.tally->changed},
             {state.shape, state.anchors, reinterpret_cast<unsigned long long*>(state.sums), state.touched}, buckets_);
}

std::unique_ptr<Assigner> assigner_with(const Job& job, Int8Scorer scorer) try {
  return std::make_unique<Int8Assigner>(job, scorer);
} catch (const Cancelled&) {
  throw;
} catch (const std::exception&) {
  // The next strategy needs far less memory. It meets any other fault of the card again.
  if (job.is_forced()) throw;
  return nullptr;
}

}  // namespace

std::unique_ptr<Assigner> int8_assigner(const Job& job) { return assigner_with(job, fastest_scorer()); }
std::unique_ptr<Assigner> int8_mma_assigner(const Job& job) { return assigner_with(job, mma_scorer()); }

}  // namespace kmbench::engine::gpu
