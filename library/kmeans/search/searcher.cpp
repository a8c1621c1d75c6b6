#include "library/kmeans/search/searcher.hpp"

#include <numeric>

#include "kmbench/fit.hpp"
#include "library/core/cuda/card.hpp"
#include "library/kmeans/exchange.hpp"

namespace kmbench::engine::search {
namespace {

/// For rows that are not kept.
constexpr std::size_t least_batch_rows = 256;
constexpr std::size_t most_batch_values = std::size_t{1} << 22;

constexpr std::size_t packed_piece_rows(std::size_t d) { return most_batch_values / d + 16; }

/// The power of two that brings every shifted value within 1.
double frame_scale(std::span<const ColumnRange> columns, std::span<const double> offsets) {
  double reach = 0x1p-1000;
  for (std::size_t c = 0; c < columns.size(); ++c)
    reach = std::max({reach, columns[c].max - offsets[c], offsets[c] - columns[c].min});
  return std::ldexp(1.0, -1 - std::ilogb(reach));
}

/// Some rows of an array in host memory, copied to a backend's.
template <class T>
class Lent {
 public:
  Lent(RowKernels& kernels, std::vector<T>& all, std::size_t width, std::span<const std::size_t> rows, T* to)
      : kernels_(kernels), all_(all), width_(width), rows_(rows), lent_(to) {
    std::vector<T> some(rows.size() * width);
    for (std::size_t at = 0; at < rows.size(); ++at) std::copy_n(&all[rows[at] * width], width, &some[at * width]);
    if (!some.empty()) kernels.upload(to, some.data(), some.size() * sizeof(T));
  }

  void take_back() const {
    std::vector<T> some(rows_.size() * width_);
    if (!some.empty()) kernels_.download(some.data(), lent_, some.size() * sizeof(T));
    for (std::size_t at = 0; at < rows_.size(); ++at)
      std::copy_n(&some[at * width_], width_, &all_[rows_[at] * width_]);
  }

 private:
  RowKernels& kernels_;
  std::vector<T>& all_;
  std::size_t width_;
  std::span<const std::size_t> rows_;
  const T* lent_;
};

}  // namespace

std::vector<double> middle_of(std::span<const double> rows, std::size_t d) {
  const std::size_t each = (rows.size() / d + 2) / 3;
  std::vector<double> sums(3 * d);
  for (std::size_t i = 0; i < 3 * each; ++i) {
    const double* row = &rows[i * d % rows.size()];
    for (std::size_t c = 0; c < d; ++c) sums[i % 3 * d + c] += row[c];
  }
  for (std::size_t c = 0; c < d; ++c) {
    const auto [low, high] = std::minmax(sums[d + c], sums[2 * d + c]);
    sums[c] = std::clamp(sums[c], low, high) / static_cast<double>(each);
  }
  sums.resize(d);
  return sums;
}

template <class T>
T* Searcher::allocate(std::size_t count, bool zeroed) {
  RowKernels& own = row_kernels();
  return static_cast<T*>(
      memory_.emplace_back(zeroed ? own.zeros(count * sizeof(T)) : own.allocate(count * sizeof(T))).get());
}

Searcher::Searcher(JobRows& rows, Setup setup)
    : rows_(rows), deal_{setup.steps, 0, rows.first_row(), rows.shape().n}, most_rows_(deal_.slots()) {
  const std::size_t k = state_.k = setup.k;
  const std::size_t d = state_.d = rows.shape().d;
  const std::size_t width = state_.width = int8::padded_columns(d);
  state_.cosine = rows.is_cosine();
  // No cost that a row brings is above 256 d.
  const auto bits = std::bit_width(rows.all_rows() / setup.steps + 1) + std::bit_width(256 * d);
  state_.loss_unit = std::ldexp(1.0F, static_cast<int>(bits) - 62);

  const std::size_t centre_bytes = (k + 128) * (48 * width + 1024);
  const std::size_t packed_bytes = row_bytes(rows.kernels().memory(), d) + (setup.keeps_lists ? 96 : 32);
  const auto has_room_for = [&](std::size_t batch) {
    return rows.make_room(centre_bytes + batch * (packed_bytes + 8 * d + 96));
  };
  if (rows.kernels().memory() == Memory::device && !has_room_for(least_batch_rows))
    host_ = cpu::row_kernels(rows.threads());
  const std::size_t resident_bytes = centre_bytes + deal_.n * packed_bytes + 96 * most_rows_;
  is_resident_ = !host_ && rows.make_room(resident_bytes + rows.piece_bytes(std::min(deal_.n, packed_piece_rows(d))) +
                                          (rows.is_weighted() ? 8 * deal_.n : 0));
  while (!is_resident_ && most_rows_ > least_batch_rows &&
         (most_rows_ * d > most_batch_values || !(host_ || has_room_for(most_rows_))))
    most_rows_ = (most_rows_ + 1) / 2;

  const ColumnRange* weights = rows.weight_range();
  state_.frame = {nullptr, frame_scale(setup.columns, setup.offsets),
                  std::max(setup.greatest_weight, weights != nullptr ? weights->max : 1)};
  setup.offsets.resize(width);
  auto* offsets = allocate<double>(width);
  row_kernels().upload(offsets, setup.offsets.data(), width * sizeof(double));
  state_.frame.offsets = offsets;
  state_.means = allocate<float>(parts * k * width);
  state_.outliers = allocate<Outliers>(k);
  state_.standings = allocate<Standing>(k);
  state_.audits = allocate<Audit>(k, true);
  state_.derived = allocate<Derived>(k);
  state_.splits = allocate<Split>(k, true);
  const bool sums = row_kernels().memory() == Memory::device || !is_resident_ || rows.ranks() != nullptr;
  state_.tallies = allocate<Tally>(k + (sums ? parts * k * width * sizeof(std::int64_t) / sizeof(Tally) + 1 : 0), true);
  state_.sums = reinterpret_cast<std::int64_t*>(state_.tallies + k);

  if constexpr (built_with_cuda) {
    if (row_kernels().memory() == Memory::device)
      kernels_ = gpu::search_kernels(rows.context(), state_, most_rows_, setup.strategy);
  }
  if (!kernels_) kernels_ = cpu::search_kernels(state_, rows.threads());
  make_table(is_resident_ ? deal_.n : most_rows_, setup.keeps_lists);
}

void Searcher::make_table(std::size_t rows, bool keeps_lists) {
  const std::size_t bytes = row_bytes(row_kernels().memory(), state_.d);
  table_ = {allocate<std::int8_t>((rows + 1) * bytes), allocate<RoundedRow>(rows + 1), allocate<Trace>(rows + 1, true),
            keeps_lists ? allocate<std::uint32_t>((rows + 1) * int8::list_length) : nullptr};
  row_kernels().clear(table_.values + rows * bytes, bytes);
  row_kernels().clear(table_.rows + rows, sizeof(RoundedRow));
  order_ = allocate<std::uint32_t>(is_resident_ ? deal_.steps * deal_.slots() : rows);
  if (is_resident_) {
    return rows_.for_each_piece(rows_.fits_whole(0) ? rows : packed_piece_rows(state_.d),
                                [&](std::size_t first, const Points& piece) {
                                  kernels_->pack(piece, rows_.weights_of(first, piece.n).get(),
                                                 {table_.values + first * bytes, table_.rows + first});
                                });
  }
  kernels_->deal({.n = rows}, order_);
  host_traces_.resize(deal_.n);
  host_lists_.resize(keeps_lists ? deal_.n * int8::list_length : 0);
}

void Searcher::load(std::span<const std::size_t> rows) {
  const bool in_place = is_resident_ && rows_.ranks() == nullptr && rows_.fits_whole(0);
  Points fetched{nullptr, in_place ? rows_.shape().type : Element::float64, rows.size(), state_.d};
  const Buffer memory = row_kernels().allocate(fetched.bytes());
  fetched.data = memory.get();
  in_place ? row_kernels().gather(rows_.whole(), rows, memory.get())
           : row_kernels().upload(memory.get(), rows_.gather(rows).data(), fetched.bytes());
  kernels_->load(fetched, nullptr);
}

void Searcher::load(const Points& centres, const double* history) {
  if (!host_) return kernels_->load(centres, history);
  std::vector<double> values(state_.k * state_.d);
  std::vector<double> known(state_.k * (state_.d + standing_columns));
  rows_.kernels().download(values.data(), centres.data, centres.bytes());
  rows_.kernels().download(known.data(), history, known.size() * sizeof(double));
  kernels_->load(points_of(values, state_.d), known.data());
}

void Searcher::store(double* centres, double* history) {
  if (!host_) return kernels_->store(centres, history);
  std::vector<double> values(state_.k * state_.d);
  std::vector<double> known(state_.k * (state_.d + standing_columns));
  if (history != nullptr) rows_.kernels().download(values.data(), centres, values.size() * sizeof(double));
  kernels_->store(values.data(), history != nullptr ? known.data() : nullptr);
  rows_.kernels().upload(centres, values.data(), values.size() * sizeof(double));
  if (history != nullptr) rows_.kernels().upload(history, known.data(), known.size() * sizeof(double));
}

void Searcher::deal(Random& random) {
  deal_.seed = random.bits();
  if (is_resident_) kernels_->deal(deal_, order_);
}

void Searcher::step(std::size_t step, const Rule& rule) {
  if (is_resident_) {
    kernels_->assign({table_, order_ + step * most_rows_, most_rows_}, rule, rows_.ranks() != nullptr);
  } else {
    assign_in_pieces(step, rule);
  }
  if (rows_.ranks() != nullptr) {
    add_across(*rows_.ranks(), row_kernels(), reinterpret_cast<std::uint64_t*>(state_.tallies),
               state_.k * (sizeof(Tally) / sizeof(std::uint64_t) + parts * state_.width));
  }
  kernels_->update(rule);
  // A GPU gets little work ahead of the host, so that a cancel is soon heard.
  queued_ +=
      static_cast<double>(most_rows_ * state_.width) * static_cast<double>(rule.scores_all ? state_.k + 1024 : 4096);
  if (queued_ > 0x1p44) {
    queued_ = 0;
    row_kernels().wait();
  }
  check_stop();
}

/// The rows are fetched and packed afresh, and what is known of them waits in host memory.
void Searcher::assign_in_pieces(std::size_t step, const Rule& rule) {
  RowKernels& own = row_kernels();
  std::vector<std::size_t> all;
  for (std::size_t slot = 0; slot < deal_.slots(); ++slot) {
    const std::size_t row = deal_.row(step, deal_.first_row / deal_.steps + slot);
    if (row < deal_.n) all.push_back(row);
  }
  for (std::size_t first = 0; first < all.size(); first += most_rows_) {
    const auto taken = std::span(all).subspan(first, std::min(most_rows_, all.size() - first));
    const std::vector<double> values = rows_.gather_own(taken);
    const SharedInput points = own.share(values.data(), values.size() * sizeof(double));
    std::vector<double> weights(taken.size());
    std::ranges::transform(taken, weights.begin(), [&](std::size_t row) { return rows_.weight(row); });
    const SharedInput shared = own.share(weights.data(), weights.size() * sizeof(double));
    kernels_->pack({points.get(), Element::float64, taken.size(), state_.d}, static_cast<const double*>(shared.get()),
                   table_);
    const Lent traces(own, host_traces_, 1, taken, table_.traces);
    const Lent lists(own, host_lists_, int8::list_length, table_.lists != nullptr ? taken : taken.first(0),
                     table_.lists);
    kernels_->assign({table_, order_, taken.size()}, rule, true);
    traces.take_back();
    lists.take_back();
    check_stop();
  }
}

void Searcher::move(std::int32_t step, std::size_t group_size, float price, Random& random) {
  const std::size_t k = state_.k;
  Moves moves{step, k, std::max<std::size_t>(k / group_size, 1), 1 + random.below(k), random.below(k), price};
  while (std::gcd(moves.stride, k) != 1) ++moves.stride;
  kernels_->move(moves);
}

Outcome Searcher::outcome() const {
  std::vector<Audit> audits(state_.k);
  row_kernels().download(audits.data(), state_.audits, audits.size() * sizeof(Audit));
  const auto total = [&](float Audit::* field) {
    return std::accumulate(audits.begin(), audits.end(), 0.0,
                           [=](double sum, const Audit& own) { return sum + own.*field; });
  };
  // A multiplier has about 20 bits for the greatest weight.
  return {total(&Audit::noise) < small_share * total(&Audit::loss) &&
              total(&Audit::blurred) < small_share * total(&Audit::mass) &&
              total(&Audit::mass) > 0x1p-16 * static_cast<double>(rows_.all_rows()),
          static_cast<std::size_t>(std::ranges::count(audits, 0, &Audit::mass)),
          static_cast<std::size_t>(
              std::ranges::count_if(audits, [](const Audit& own) { return own.noise > small_share * own.loss; }))};
}

}  // namespace kmbench::engine::search
