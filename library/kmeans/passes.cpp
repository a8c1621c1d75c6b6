#include "library/kmeans/passes.hpp"

#include <fmt/core.h>

#include <mutex>
#include <numeric>
#include <utility>

#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine {
namespace {

/// A piece is large enough to hide its fixed costs, and no larger, since a strategy may be holding memory meanwhile.
constexpr std::size_t most_piece_rows = std::size_t{1} << 21;
constexpr std::size_t most_piece_bytes = std::size_t{1} << 30;
constexpr std::size_t least_piece_rows = 16;

[[noreturn]] void refuse_for_memory(const JobRows& rows, std::size_t bytes) {
  const std::string reason = fmt::format(
      "even in chunks, the job needs {} MiB or more of {} memory, and there is less; allow more, or lower k",
      (bytes >> 20) + 1, rows.context().backend() == Backend::cpu ? "host" : "GPU");
  // Ranks decline a job together, and the others know nothing of this.
  if (rows.ranks() != nullptr) throw InputError(reason);
  throw Declined(reason);
}

/// Throws InputError if not even the smallest fits.
std::size_t rows_per_piece(JobRows& rows, std::size_t k, std::string_view strategy) {
  const Points& all = rows.shape();
  Shape shape{.d = all.d, .k = k, .type = all.type, .threads = rows.threads(), .strategy = strategy};
  const auto bytes_for = [&](std::size_t count) {
    shape.n = count + least_piece_rows;
    // For each row: a weight, a distance, and a place in the sort by cluster.
    return working_bytes(rows.context().backend(), shape) + rows.piece_bytes(shape.n) + 32 * shape.n;
  };
  std::size_t count = std::min({all.n, most_piece_rows, most_piece_bytes / (all.d * size_of(all.type)) + 1});
  // The centres' tables are made again for each piece, so a piece should be several times their size.
  rows.make_room(bytes_for(std::min(count, 8 * k)));
  while (count > least_piece_rows && !rows.has_room(bytes_for(count))) count = count * 3 / 4;
  if (rows.has_room(bytes_for(count))) return count;
  refuse_for_memory(rows, bytes_for(count));
}

/// The exact sum of any float64 values that are not negative, in limbs of 32 bits from 2^-1074 on.
struct WideSum {
  std::array<std::uint64_t, max_limbs> limbs{};

  void add(double value) {
    const auto bits = static_cast<std::uint64_t>(bits_of(value + 0.0));
    const std::uint64_t shift = std::max<std::uint64_t>(bits >> 52, 1) - 1;
    const Int128 digits = Int128{bits - (shift << 52)} << (shift % 32);
    for (std::size_t at = 0; at < 3; ++at) limbs[shift / 32 + at] += static_cast<std::uint32_t>(digits >> (32 * at));
  }
  [[nodiscard]] double rounded() const {
    return round_limbs(reinterpret_cast<const std::int64_t*>(limbs.data()), 1, {max_limbs, 32}, -1074);
  }
};

std::vector<double> inertia_on_host(const JobRows& rows, std::size_t first, std::size_t count,
                                    std::span<const double> centres, const Labels& labels, double carried = 0) {
  return inertia_of_blocks(rows.read(first, count), rows.weights().empty() ? nullptr : &rows.weights()[first], centres,
                           rows_of(labels, first, count), rows.threads(), carried);
}

/// The sums of this rank's blocks, from a row on at which one begins.
std::vector<double> inertia_from(JobRows& rows, std::size_t first, std::span<const double> centres,
                                 const Labels& labels) {
  const std::size_t count = labels.n - first;
  if (count == 0) return {};
  const std::span<const double> weights = rows.weights().subspan(rows.weights().empty() ? 0 : first);
  if (rows.fits_whole(2 * (centres.size_bytes() + labels.bytes() + weights.size_bytes()))) {
    RowKernels& kernels = rows.kernels();
    const Points points = rows_of(rows.whole(), first, count);
    const SharedInput shared_weights = weights.empty() ? nullptr : kernels.share(weights.data(), weights.size_bytes());
    const SharedInput shared_centres = kernels.share(centres.data(), centres.size_bytes());
    const SharedInput shared_labels = kernels.share(rows_of(labels, first, count).data, count * labels.width);
    return kernels.inertia(points, static_cast<const double*>(shared_weights.get()),
                           static_cast<const double*>(shared_centres.get()), centres.size() / points.d,
                           {const_cast<void*>(shared_labels.get()), labels.width, count});  // NOLINT(*-const-cast)
  }
  // A block is one long chain of additions, so a GPU gains only when it has all the blocks at once.
  const std::size_t step = inertia_block * 4 * static_cast<std::size_t>(rows.threads());
  std::vector<double> blocks;
  for (; first < labels.n; first += step) {
    const std::vector<double> own = inertia_on_host(rows, first, std::min(step, labels.n - first), centres, labels);
    blocks.insert(blocks.end(), own.begin(), own.end());
  }
  return blocks;
}

}  // namespace

std::string label_pieces(JobRows& rows, std::span<const double> centres, std::string_view strategy,
                         const std::function<void(const LabelledPiece&)>& body) {
  const std::size_t k = centres.size() / rows.shape().d;
  const std::span<const ColumnRange> columns = rows.columns();
  const std::size_t most_rows = rows_per_piece(rows, k, strategy);
  const SharedInput shared = rows.kernels().share(centres.data(), centres.size_bytes());
  // With no rounds to make, a strategy leaves the centres as they are.
  auto* held = const_cast<double*>(static_cast<const double*>(shared.get()));  // NOLINT(*-const-cast)
  std::string used;
  rows.for_each_piece(most_rows, [&](std::size_t first, const Points& points) {
    const Buffer labels = rows.kernels().zeros(points.n * label_width(k));
    KMeansAnswer answer{{held, centres.size()}, {labels.get(), label_width(k), points.n}};
    Job job{{points, centres, 0, false, rows.threads(), strategy}, &rows.context(), nullptr, {}, columns};
    if (k > 1 || job.is_forced()) used = run_strategies(rows.context().backend(), job, answer);
    body({first, points, held, answer.labels});
  });
  return used;
}

void measure_pieces(JobRows& rows, std::span<const double> centres, Adding adding,
                    const std::function<void(const MeasuredPiece&)>& body) {
  Scratch<double> distances;
  Scratch<std::byte> labels;
  std::size_t room = 0;
  label_pieces(rows, centres, {}, [&](const LabelledPiece& piece) {
    const std::size_t n = piece.points.n;
    if (n > room) {
      distances = scratch<double>(room = n);
      labels = scratch<std::byte>(piece.labels.bytes());
    }
    rows.kernels().measure(piece.points, piece.centres, piece.labels, adding, {distances.get(), n});
    rows.kernels().download(labels.get(), piece.labels.data, piece.labels.bytes());
    body({piece.first, {labels.get(), piece.labels.width, n}, {distances.get(), n}});
  });
}

PieceSums::PieceSums(JobRows& rows, const SumLayout& layout, std::size_t k) : rows_(rows), layout_(layout), k_(k) {
  const std::size_t bytes = k * layout.stride() * sizeof(std::uint64_t);
  if (!rows.make_room(bytes)) refuse_for_memory(rows, bytes);
  if (layout.has_tiny_products) {
    host_sums_.resize(k * layout.stride());
  } else {
    sums_ = rows.kernels().zeros(bytes);
  }
}

void PieceSums::add_on_host(const LabelledPiece& piece) {
  std::vector<std::byte> memory(piece.labels.bytes());
  rows_.kernels().download(memory.data(), piece.labels.data, memory.size());
  const Labels labels{memory.data(), piece.labels.width, piece.labels.n};
  const OwnedPoints points = rows_.read(piece.first, piece.points.n);
  points.visit_any([&](const auto* x) {
    for_checked_rows(0, points.n, points.d, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        std::uint64_t* sums = &host_sums_[labels.at(i) * layout_.stride()];
        layout_.cut_row(rows_.weight(piece.first + i), x + i * points.d,
                        [=](std::size_t at, std::uint64_t limb) { sums[at] += limb; });
      }
    });
  });
}

void PieceSums::add(const LabelledPiece& piece) {
  if (layout_.has_tiny_products) return add_on_host(piece);
  RowKernels& kernels = rows_.kernels();
  const SharedInput weights =
      layout_.is_weighted() ? kernels.share(&rows_.weights()[piece.first], piece.points.n * sizeof(double)) : nullptr;
  kernels.add_to_sums(piece.points, static_cast<const double*>(weights.get()), piece.labels, k_, layout_,
                      static_cast<std::uint64_t*>(sums_.get()));
}

std::vector<std::uint64_t> PieceSums::totals() const {
  std::vector<std::uint64_t> totals = host_sums_;
  totals.resize(k_ * layout_.stride());
  if (sums_) rows_.kernels().download(totals.data(), sums_.get(), totals.size() * sizeof(std::uint64_t));
  if (rows_.ranks() != nullptr) rows_.ranks()->add(std::span(totals));
  return totals;
}

double mean_variance(JobRows& rows) {
  const TraceRange range("variance");
  const std::size_t d = rows.shape().d;
  const std::span<const ColumnRange> columns = rows.columns();
  const SumLayout layout(columns, rows.all_rows(), rows.weight_range());
  std::vector<double> mean(d);
  PieceSums sums(rows, layout, 1);
  label_pieces(rows, mean, {}, [&](const LabelledPiece& piece) { sums.add(piece); });
  const std::vector<std::uint64_t> totals = sums.totals();
  const auto* limbs = reinterpret_cast<const std::int64_t*>(totals.data());
  const double mass = layout.mass(limbs);
  for (std::size_t c = 0; c < d; ++c) mean[c] = layout.mean(limbs, c, mass);

  WideSum spread;
  std::mutex lock;
  measure_pieces(rows, mean, Adding::in_order, [&](const MeasuredPiece& piece) {
    const std::size_t n = piece.distances.size();
    for_slices(Team(rows.threads(), n, 0x4000), n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      WideSum own;
      for (std::size_t i = first; i < last; ++i) own.add(rows.weight(piece.first + i) * piece.distances[i]);
      const std::scoped_lock held(lock);
      std::ranges::transform(own.limbs, spread.limbs, spread.limbs.begin(), std::plus());
    });
  });
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span<std::uint64_t>(spread.limbs));
  return spread.rounded() / (layout.is_weighted() ? mass / weight_scale : mass) / static_cast<double>(d);
}

double inertia_of(JobRows& rows, std::span<const double> centres, const Labels& labels) {
  const TraceRange range("inertia");
  // The blocks are those of the whole table, so a shard may begin in the middle of one.
  const std::size_t head = std::min(labels.n, (inertia_block - rows.first_row() % inertia_block) % inertia_block);
  const std::vector<double> own = inertia_from(rows, head, centres, labels);
  Ranks* ranks = rows.ranks();
  if (ranks == nullptr) return std::accumulate(own.begin(), own.end(), 0.0);

  // The ranks take turns, and pass on the total of the blocks that have ended and the sum of the one that has not.
  std::array<double, 2> sums{};
  for (std::size_t turn = 0; turn < ranks->size(); ++turn) {
    auto& [ended, open] = sums;
    if (turn != ranks->place()) {
      sums = {};
    } else {
      if (head > 0) open = inertia_on_host(rows, 0, head, centres, labels, open).front();
      for (const double block : own) ended += std::exchange(open, block);
    }
    ranks->unite(std::span<double>(sums));
  }
  return sums[0] + sums[1];
}

}  // namespace kmbench::engine
