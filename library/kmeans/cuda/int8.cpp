// The host side of `int8` and `int8-mma`, which differ only in their tensor-core instruction. A round has these steps:
//
// 1. Score every point against the fast centres, and lower the kept bounds by the others' moves (skipping.hpp).
// 2. Score the points whose bounds are used up against all the centres. An early round begins here, with every point.
// 3. Recheck the points that have several candidates.
// 4. For a point with more candidates than its shortlist holds, list them by a second product, and recheck those.
// 5. Update the sums from the points that changed cluster, take the means, and pack the centres that moved.
//
// The lists' lengths stay on the card, so the host queues a whole round and waits once, to plan the next.
#include <algorithm>
#include <cstring>

#include "library/core/trace.hpp"
#include "library/kmeans/cuda/int8_pass.hpp"
#include "library/kmeans/cuda/means.hpp"
#include "library/kmeans/cuda/strategies.hpp"
#include "library/kmeans/int8_rounds.hpp"

namespace kmbench::engine::gpu {
namespace {

/// As measured on an H100. In few columns a score costs its ranking, and in many its product. A point costs its
/// reading, and a recheck that of three 16-bit rows.
int8::Costs costs_for(std::size_t d) {
  const double share = std::min(1.0, 0.3 + static_cast<double>(d) / 550);
  return {tile_centres, 280 * share, 350 * share};
}

/// What the host reads after a round. On the card it is followed by the moves and the gaps.
struct News {
  Tally tally{};
  int8::Bound bound;
};

class Int8Rounds {
 public:
  Int8Rounds(const Job& job, const KMeansAnswer& answer, Int8Scorer scorer);

  bool pack();
  int8::Outcome round(bool updates, int number);

 private:
  template <class T>
  T* allocate(std::size_t size, bool zeroed = false) {
    cuda::Array<std::byte>& array = arrays_.emplace_back(gpu_, size * sizeof(T));
    if (zeroed) array.zero();
    return reinterpret_cast<T*>(array.get());
  }
  PackedCentres allocate_centres(std::size_t k, bool fine) {
    const std::size_t tiles = cuda::blocks_for(k, tile_centres);
    const std::size_t bytes = tiles * chunks_ * stage_bytes;
    return {allocate<std::int8_t>(bytes), fine ? allocate<std::int8_t>(bytes) : nullptr,
            allocate<int8::CentreTerms>(tiles * tile_centres), static_cast<unsigned>(tiles)};
  }
  [[nodiscard]] Product product_of(const PackedCentres& centres, const RowList& list) const {
    return {pass_.points, centres, pass_.bound, pass_.keys, list};
  }
  [[nodiscard]] RowList all_rows() const { return {nullptr, nullptr, n_}; }
  [[nodiscard]] std::span<const float> moves() const { return std::span(numbers_).subspan(sizeof(News) / 4, pass_.k); }
  [[nodiscard]] std::span<const float> gaps() const { return std::span(numbers_).last(pass_.sample.size); }

  void drift(const int8::Plan& plan);
  void recheck_crowded(const RowList& list);
  void assign();
  void touch_all();
  void move_centres(const float* only_moved);
  void update(int round);
  void read_news();

  const Job& job_;
  Gpu& gpu_;
  Int8Scorer scorer_;
  unsigned n_;
  unsigned chunks_;
  SumLayout layout_;
  cuda::Array<double> anchors_;
  cuda::Array<int> bases_;
  std::vector<cuda::Array<std::byte>> arrays_;
  Int8Pass pass_{};
  PackedCentres fast_{};
  ClusterSums sums_{};
  Int8Means means_{};
  std::optional<DeviceMeans> with_options_;
  Buckets buckets_{};
  unsigned* room_ = nullptr;  ///< serves in turn for the fast scores, the verdicts, the candidates and the sort
  unsigned crowded_at_once_ = 0;
  News* device_news_ = nullptr;
  std::vector<float> numbers_;  ///< the host's copy of it, and of what follows it
  Tally tally_{};
};

Int8Rounds::Int8Rounds(const Job& job, const KMeansAnswer& answer, Int8Scorer scorer)
    : job_(job),
      gpu_(gpu_of(job)),
      scorer_(scorer),
      n_(static_cast<unsigned>(job.points.n)),
      chunks_(chunks_for(job.points.d)),
      layout_(job.sum_layout()),
      anchors_(gpu_, std::span<const double>(layout_.anchors)),
      bases_(gpu_, std::span<const int>(layout_.bases)) {
  const std::size_t n = n_;
  const std::size_t k = job.k();
  const std::size_t width = packed_width(job.points.d);
  pass_.frame = {job.points, int8::scale_for(job.columns), allocate<double>(width, true), allocate<float>(width, true)};
  pass_.points = {allocate<std::int8_t>(n * width),
                  keeps_fine_points(job.points.type) ? allocate<std::int8_t>(n * width) : nullptr,
                  allocate<int8::PointTerms>(n), chunks_};
  pass_.bound = int8::Bound::for_columns(job.points.d);
  pass_.sample = int8::GapSample::of_points(n);
  numbers_.resize(sizeof(News) / 4 + k + pass_.sample.size);
  device_news_ = reinterpret_cast<News*>(allocate<float>(numbers_.size(), true));
  cuda::check(
      cudaMemcpyAsync(&device_news_->bound, &pass_.bound, sizeof pass_.bound, cudaMemcpyHostToDevice, gpu_.stream()),
      "copy to the GPU");
  queue_offsets(gpu_, pass_.frame);
  queue_pack_points(gpu_, pass_.frame, pass_.points);

  pass_.packed = allocate_centres(k, true);
  pass_.keys = int8::Keys::for_centres(k);
  pass_.k = static_cast<unsigned>(k);
  pass_.centres = answer.centres.data();
  pass_.moves = reinterpret_cast<float*>(device_news_ + 1);
  pass_.labels = answer.labels;
  pass_.shortlists = allocate<int8::Key>(n * int8::shortlist_size);
  pass_.limits = allocate<int8::Limits>(n);
  pass_.gaps = pass_.moves + k;
  pass_.tally = &device_news_->tally;
  pass_.unscored = allocate<unsigned>(n);
  pass_.doubtful = allocate<unsigned>(n);
  pass_.changed = allocate<Relabelled>(n);
  pass_.first = true;
  fast_ = allocate_centres(k / 2, false);

  const std::size_t crowded_words = std::size_t{4} * pass_.packed.tiles;
  const std::size_t words = std::max(n * (int8::shortlist_size + 2), 64 * crowded_words);
  room_ = allocate<unsigned>(words);
  crowded_at_once_ = static_cast<unsigned>(std::min(n, words / crowded_words));
  const std::size_t buckets = Buckets::size_for(k);
  buckets_ = {Buckets::shift_for(k), allocate<unsigned>(buckets, true), allocate<unsigned>(buckets),
              reinterpret_cast<uint2*>(room_)};

  auto* own = allocate<unsigned long long>(k * layout_.stride(), true);
  sums_ = {layout_, anchors_.get(), own, allocate<std::uint8_t>(k)};
  means_ = {layout_, bases_.get(),
            job.ranks != nullptr ? allocate<unsigned long long>(k * layout_.stride(), true) : own, sums_.touched,
            job.integer_centroids};
  if (job.has_options()) with_options_.emplace(job);
}

void Int8Rounds::drift(const int8::Plan& plan) {
  if (plan.fast.empty()) return queue_drift(gpu_, pass_, plan.slow, {});
  const cuda::Array<unsigned> chosen(gpu_, std::span<const unsigned>{plan.fast});
  fast_.tiles = cuda::blocks_for(chosen.size(), tile_centres);
  const Shortlists lists{reinterpret_cast<int8::Key*>(room_),
                         reinterpret_cast<int8::Limits*>(room_ + std::size_t{n_} * int8::shortlist_size), nullptr};
  queue_choose_centres(gpu_, pass_.packed, chunks_, chosen.get(), static_cast<unsigned>(chosen.size()), fast_);
  scorer_.shortlists(gpu_, product_of(fast_, all_rows()), lists);
  queue_drift(gpu_, pass_, plan.slow, {lists, chosen.get()});
}

void Int8Rounds::recheck_crowded(const RowList& list) {
  scorer_.candidates(gpu_, product_of(pass_.packed, list), {pass_.limits, room_});
  queue_recheck_crowded(gpu_, pass_, list, room_);
}

void Int8Rounds::assign() {
  const int8::Plan plan = pass_.first ? int8::Plan{} : int8::plan_round(moves(), gaps(), costs_for(job_.points.d));
  pass_.most_work = int8::most_work(job_, plan, job_.k() / (job_.points.d <= most_tensor_columns ? 64 : 4));
  cuda::check(cudaMemsetAsync(pass_.tally, 0, sizeof(Tally), gpu_.stream()), "clearing GPU memory");
  if (!plan.afresh) drift(plan);
  const RowList list = plan.afresh ? all_rows() : RowList{pass_.unscored, &pass_.tally->unscored, n_};
  scorer_.shortlists(gpu_, product_of(pass_.packed, list), {pass_.shortlists, pass_.limits, room_});
  queue_adopt(gpu_, pass_, list, room_);
  queue_recheck(gpu_, pass_);
  pass_.most_crowded = crowded_at_once_;
  recheck_crowded({pass_.unscored, &pass_.tally->crowded, crowded_at_once_});
}

void Int8Rounds::touch_all() {
  cuda::check(cudaMemsetAsync(sums_.touched, 1, pass_.k, gpu_.stream()), "filling GPU memory");
}

void Int8Rounds::move_centres(const float* only_moved) {
  queue_means(gpu_, pass_, means_);
  FramedRows centres = pass_.frame;
  centres.rows = {pass_.centres, Element::float64, pass_.k, job_.points.d};
  queue_pack_centres(gpu_, centres, chunks_, only_moved, pass_.packed, &device_news_->bound);
}

void Int8Rounds::update(int round) {
  queue_sums(gpu_,
             {job_.points, job_.weights_or_null(), pass_.labels, pass_.k, pass_.first, pass_.changed, pass_.tally,
              pass_.most_crowded, pass_.most_work},
             sums_, buckets_);
  if (job_.ranks != nullptr) add_across<std::uint64_t>(job_, sums_.own, means_.totals, pass_.k * layout_.stride());
  if (with_options_) means_.given = with_options_->take(means_.totals, pass_.centres, round);
  if (job_.ranks != nullptr || with_options_) touch_all();
  move_centres(pass_.moves);
}

void Int8Rounds::read_news() {
  cuda::check_launch("a round");
  gpu_.download({{numbers_.data(), device_news_, numbers_.size() * sizeof(float)}});
  News news{};
  std::memcpy(static_cast<void*>(&news), numbers_.data(), sizeof news);
  tally_ = news.tally;
  pass_.bound = news.bound;
}

bool Int8Rounds::pack() {
  // While the totals are empty no centre moves.
  touch_all();
  move_centres(nullptr);
  read_news();
  return std::ranges::count(moves(), INFINITY) == 0;
}

int8::Outcome Int8Rounds::round(bool updates, int number) {
  const TraceRange range("round");
  assign();
  // An update that is queued too early does nothing. But the ranks must add up just once, and options apply once.
  const bool updates_early = updates && job_.ranks == nullptr && !with_options_;
  if (updates_early) update(number);
  read_news();
  const bool late = tally_.crowded > pass_.most_crowded;
  while (tally_.crowded > pass_.most_crowded && tally_.work <= pass_.most_work) {
    const unsigned count = std::min(crowded_at_once_, tally_.crowded - pass_.most_crowded);
    recheck_crowded({pass_.unscored + pass_.most_crowded, nullptr, count});
    pass_.most_crowded += count;
    read_news();
  }
  if (tally_.work > pass_.most_work) return int8::Outcome::gave_up;
  if (updates && (late || !updates_early)) {
    update(number);
    read_news();
  }
  pass_.first = false;
  return std::ranges::max(moves()) > 0 ? int8::Outcome::moved : int8::Outcome::still;
}

bool cluster_with(const Job& job, KMeansAnswer& answer, Int8Scorer scorer) {
  std::optional<Int8Rounds> rounds;
  try {
    rounds.emplace(job, answer, scorer);
  } catch (const std::exception&) {
    // The next strategy needs far less memory. It meets any other fault of the card again.
    if (job.is_forced()) throw;
    return false;
  }
  return int8::run_rounds(job, *rounds, answer);
}

}  // namespace

bool cluster_int8(const Job& job, KMeansAnswer& answer) { return cluster_with(job, answer, fastest_scorer()); }

bool cluster_int8_mma(const Job& job, KMeansAnswer& answer) { return cluster_with(job, answer, mma_scorer()); }

}  // namespace kmbench::engine::gpu
