#include "library/kmeans/passes.hpp"

#include <fmt/core.h>

#include <mutex>
#include <numeric>
#include <utility>

#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/lloyd.hpp"
#include "library/kmeans/sparse/centres.hpp"
#include "library/kmeans/sparse/passes.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine {
namespace {

/// A piece is large enough to hide its fixed costs, and no larger, since a strategy may be holding memory meanwhile.
constexpr std::size_t most_piece_rows = std::size_t{1} << 21;
constexpr std::size_t most_piece_bytes = std::size_t{1} << 30;
constexpr std::size_t least_piece_rows = 16;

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
  require_room(rows, bytes_for(count));
  return count;
}

/// For passes that keep up to 64 bytes for each row of a piece.
std::size_t rows_per_light_piece(JobRows& rows) {
  if (rows.sparse() != nullptr) return rows.shape().n;
  std::size_t count = std::min(rows.shape().n, 4 * most_piece_rows);
  const auto bytes = [&] { return 64 * count + (rows.fits_whole(0) ? 0 : rows.piece_bytes(count)); };
  while (count > least_piece_rows && !rows.has_room(2 * bytes())) count /= 2;
  return count;
}

void measure_in_order(JobRows& rows, const LabelledPiece& piece, std::size_t k, double* distances) {
  if (rows.sparse() == nullptr) return rows.kernels().measure(piece, Adding::in_order, distances);
  sparse::measure(rows, {piece.centres, k * rows.shape().d}, piece.labels, distances);
}

/// Calls the body with each piece, and its labels in the backend's memory.
template <class Body>
void for_labelled_pieces(JobRows& rows, const double* centres, const Labels& labels, Memory labels_memory,
                         const Body& body) {
  rows.for_each_piece(rows_per_light_piece(rows), [&](std::size_t first, const Points& points) {
    const Labels own = rows_of(labels, first, points.n);
    const SharedInput shared = rows.kernels().share(own.data, own.bytes(), labels_memory);
    body(LabelledPiece{
        first, points, centres, {const_cast<void*>(shared.get()), own.width, own.n}});  // NOLINT(*-const-cast)
  });
}

/// The centres and labels of the inertia, brought to the host if some rows are summed there.
struct HostAnswer {
  std::vector<double> centres;
  std::vector<std::byte> memory;
  Labels labels;

  HostAnswer(JobRows& rows, const double* of_centres, std::size_t k, const Labels& all, Memory labels_memory)
      : centres(k * rows.shape().d), memory(labels_memory == Memory::host ? 0 : all.bytes()), labels(all) {
    rows.kernels().download(centres.data(), of_centres, centres.size() * sizeof(double));
    if (!memory.empty()) rows.kernels().download(labels.data = memory.data(), all.data, all.bytes());
  }

  [[nodiscard]] std::vector<double> blocks(const JobRows& rows, std::size_t first, std::size_t count,
                                           double carried = 0) const {
    return inertia_of_blocks(rows.read(first, count), rows.is_weighted() ? &rows.weights()[first] : nullptr, centres,
                             rows_of(labels, first, count), rows.threads(), carried);
  }
};

/// The sums of this rank's blocks, from a row on at which one begins.
std::vector<double> inertia_from(JobRows& rows, std::size_t first, const double* centres, std::size_t k,
                                 const Labels& labels, Memory labels_memory) {
  const std::size_t count = labels.n - first;
  if (count == 0) return {};
  RowKernels& kernels = rows.kernels();
  const std::size_t copies =
      (labels_memory == kernels.memory() ? 0 : labels.bytes()) + (rows.is_weighted() ? 8 * count : 0);
  if (rows.fits_whole(2 * copies)) {
    const SharedInput shared = kernels.share(rows_of(labels, first, count).data, count * labels.width, labels_memory);
    const Labels own{const_cast<void*>(shared.get()), labels.width, count};  // NOLINT(*-const-cast)
    return kernels.inertia({first, rows_of(rows.whole(), first, count), centres, own},
                           rows.weights_of(first, count).get());
  }
  // Pieces need not end where blocks do, so rows that come in pieces are summed by the host.
  const HostAnswer host(rows, centres, k, labels, labels_memory);
  const std::size_t step = inertia_block * 4 * static_cast<std::size_t>(rows.threads());
  std::vector<double> blocks;
  for (; first < labels.n; first += step) {
    const std::vector<double> own = host.blocks(rows, first, std::min(step, labels.n - first));
    blocks.insert(blocks.end(), own.begin(), own.end());
  }
  return blocks;
}

}  // namespace

void require_room(JobRows& rows, std::size_t bytes) {
  if (rows.make_room(bytes)) return;
  const std::string reason = fmt::format(
      "even in chunks, the job needs {} MiB or more of {} memory, and there is less; allow more, or lower k",
      (bytes >> 20) + 1, rows.context().backend() == Backend::cpu ? "host" : "GPU");
  throw Declined(reason);
}

std::string label_pieces(JobRows& rows, const double* centres, std::size_t k, std::span<const double> known,
                         std::string_view strategy, const std::function<void(const LabelledPiece&)>& body) {
  if (rows.sparse() != nullptr) {
    std::vector<std::uint32_t> found(rows.shape().n);
    const Labels labels{found.data(), sizeof found[0], found.size()};
    sparse::Scorer({centres, k * rows.shape().d}, rows.shape().d, rows.threads()).label(*rows.sparse(), labels);
    body({0, rows.shape(), centres, labels});
    return "sparse";
  }
  // With no rounds to make, the driver leaves the centres as they are.
  Job job{&rows.context(), &rows.kernels(),
          rows.shape(),    k,
          rows.columns(),  {const_cast<double*>(centres)}};  // NOLINT(*-const-cast)
  job.known_centres = known;
  std::string used;
  rows.for_each_piece(rows_per_piece(rows, k, strategy), [&](std::size_t first, const Points& points) {
    const Buffer labels = rows.kernels().zeros(points.n * label_width(k));
    job.points = points;
    job.labels = {labels.get(), label_width(k), points.n};
    job.strategy = strategy;
    if (k > 1 || job.is_forced()) {
      Lloyd lloyd(job, {});
      lloyd.run();
      used = lloyd.strategy();
    }
    body({first, points, centres, job.labels});
  });
  return used;
}

void measure_pieces(JobRows& rows, std::span<const double> centres,
                    const std::function<void(const MeasuredPiece&)>& body) {
  RowKernels& kernels = rows.kernels();
  const SharedInput shared = kernels.share(centres.data(), centres.size_bytes());
  const std::size_t k = centres.size() / rows.shape().d;
  label_pieces(rows, static_cast<const double*>(shared.get()), k, centres, {}, [&](const LabelledPiece& piece) {
    const std::size_t n = piece.points.n;
    const Buffer found = kernels.allocate(n * sizeof(double));
    kernels.measure(piece, Adding::interleaved, static_cast<double*>(found.get()));
    if (kernels.memory() == Memory::host)
      return body({piece.first, piece.labels, {static_cast<double*>(found.get()), n}});
    const auto distances = scratch<double>(n);
    const auto labels = scratch<std::byte>(piece.labels.bytes());
    kernels.download(distances.get(), found.get(), n * sizeof(double));
    kernels.download(labels.get(), piece.labels.data, piece.labels.bytes());
    body({piece.first, {labels.get(), piece.labels.width, n}, {distances.get(), n}});
  });
}

void measure_rows(JobRows& rows, const double* centres, std::size_t k, const Labels& labels, Memory labels_memory,
                  double* distances, Memory memory) {
  RowKernels& kernels = rows.kernels();
  for_labelled_pieces(rows, centres, labels, labels_memory, [&](const LabelledPiece& piece) {
    const std::size_t bytes = piece.points.n * sizeof(double);
    const Buffer room = memory == kernels.memory() ? nullptr : kernels.allocate(bytes);
    measure_in_order(rows, piece, k, room ? static_cast<double*>(room.get()) : distances + piece.first);
    if (room) kernels.download(distances + piece.first, room.get(), bytes);
  });
}

void add_piece(JobRows& rows, const LabelledPiece& piece, const SumLayout& layout, std::size_t k, std::uint64_t* sums) {
  if (rows.sparse() != nullptr) return sparse::add_rows(rows, piece.labels, layout, k, sums);
  RowKernels& kernels = rows.kernels();
  if (!layout.has_tiny_products)
    return kernels.add_to_sums(piece, rows.weights_of(piece.first, piece.points.n).get(), k, layout, sums);
  std::vector<std::uint64_t> host(k * layout.stride());
  std::vector<std::byte> memory(piece.labels.bytes());
  kernels.download(host.data(), sums, host.size() * sizeof *sums);
  kernels.download(memory.data(), piece.labels.data, memory.size());
  const Labels labels{memory.data(), piece.labels.width, piece.labels.n};
  const OwnedPoints points = rows.read(piece.first, piece.points.n);
  points.visit([&](const auto* x) {
    for_checked_rows(0, points.n, points.d, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        std::uint64_t* own = &host[labels.at(i) * layout.stride()];
        layout.cut_row(rows.weight(piece.first + i), x + i * points.d,
                       [=](std::size_t at, std::uint64_t limb) { own[at] += limb; });
      }
    });
  });
  kernels.upload(sums, host.data(), host.size() * sizeof *sums);
}

std::vector<KeyedRow> farthest_rows(JobRows& rows, const Job& job, Memory labels_memory, std::size_t count) {
  if (rows.sparse() != nullptr) return sparse::farthest_rows(rows, job, count);
  std::vector<KeyedRow> farthest;
  for_labelled_pieces(rows, job.state.centres, job.labels, labels_memory, [&](const LabelledPiece& piece) {
    for (KeyedRow row :
         rows.kernels().farthest(piece, rows.weights_of(piece.first, piece.points.n).get(), job.rules, count)) {
      row.row += rows.first_row() + piece.first;
      farthest.push_back(row);
    }
    keep_lowest(farthest, count);
  });
  if (rows.ranks() != nullptr) farthest = rows.ranks()->concatenate<KeyedRow>(farthest);
  keep_lowest(farthest, count);
  std::ranges::sort(farthest, {}, &KeyedRow::rank);
  return farthest;
}

double mean_variance(JobRows& rows) {
  const TraceRange range("variance");
  RowKernels& kernels = rows.kernels();
  const std::size_t d = rows.shape().d;
  const std::span<const ColumnRange> columns = rows.columns();
  const SumLayout layout(columns, rows.all_rows(), rows.weight_range());
  std::vector<std::uint64_t> totals(layout.stride());
  const Buffer sums = kernels.zeros(totals.size() * sizeof(std::uint64_t));
  // All the rows are one cluster.
  const std::size_t most_rows = rows_per_light_piece(rows);
  const Buffer labels = kernels.zeros(most_rows + least_piece_rows);
  rows.for_each_piece(most_rows, [&](std::size_t first, const Points& points) {
    add_piece(rows, {first, points, nullptr, {labels.get(), 1, points.n}}, layout, 1,
              static_cast<std::uint64_t*>(sums.get()));
  });
  kernels.download(totals.data(), sums.get(), totals.size() * sizeof(std::uint64_t));
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span(totals));
  const auto* limbs = reinterpret_cast<const std::int64_t*>(totals.data());
  const double mass = layout.mass(limbs);
  std::vector<double> mean(d);
  for (std::size_t c = 0; c < d; ++c) mean[c] = layout.mean(limbs + c, layout.bases[c], mass);

  const SharedInput centre = kernels.share(mean.data(), d * sizeof(double));
  const Buffer found = kernels.allocate((most_rows + least_piece_rows) * sizeof(double));
  auto* distances = static_cast<double*>(found.get());
  WideSum spread;
  rows.for_each_piece(most_rows, [&](std::size_t first, const Points& points) {
    measure_in_order(rows, {first, points, static_cast<const double*>(centre.get()), {labels.get(), 1, points.n}}, 1,
                     distances);
    spread.add(kernels.total(distances, rows.weights_of(first, points.n).get(), points.n));
  });
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span<std::uint64_t>(spread.limbs));
  return variance_of(spread.rounded(), mass, layout.is_weighted(), d);
}

double inertia_of(JobRows& rows, const double* centres, std::size_t k, const Labels& labels, Memory labels_memory) {
  const TraceRange range("inertia");
  if (rows.sparse() != nullptr) {
    std::vector<double> distances(labels.n);
    measure_rows(rows, centres, k, labels, Memory::host, distances.data(), Memory::host);
    return rows.kernels().total(distances.data(), rows.weights_of(0, labels.n).get(), labels.n).rounded();
  }
  // The blocks are those of the whole table, so a shard may begin in the middle of one.
  const std::size_t head = std::min(labels.n, (inertia_block - rows.first_row() % inertia_block) % inertia_block);
  const std::vector<double> own = inertia_from(rows, head, centres, k, labels, labels_memory);
  Shards* ranks = rows.ranks();
  if (ranks == nullptr) return std::accumulate(own.begin(), own.end(), 0.0);

  // The ranks take turns, and pass on the total of the blocks that have ended and the sum of the one that has not.
  std::array<double, 2> sums{};
  for (std::size_t turn = 0; turn < ranks->size(); ++turn) {
    auto& [ended, open] = sums;
    if (turn != ranks->place()) {
      sums = {};
    } else {
      if (head > 0)
        open =
            HostAnswer(rows, centres, k, rows_of(labels, 0, head), labels_memory).blocks(rows, 0, head, open).front();
      for (const double block : own) ended += std::exchange(open, block);
    }
    ranks->unite(std::span<double>(sums));
  }
  return sums[0] + sums[1];
}

}  // namespace kmbench::engine
