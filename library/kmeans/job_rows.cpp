#include "library/kmeans/job_rows.hpp"

#include "library/core/cuda/card.hpp"
#include "library/core/scan.hpp"
#include "library/core/unit_length.hpp"

namespace kmbench::engine {

std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads) {
  if constexpr (built_with_cuda) {
    if (context.backend() == Backend::cuda) return gpu::row_kernels(context, threads);
  }
  return cpu::row_kernels(threads);
}

JobRows::JobRows(ContextState& context, Prepared& data, const Weights& weights, Metric metric, int threads,
                 Shards* ranks)
    : context_(context),
      data_(data),
      weights_(weights),
      cosine_(metric == Metric::cosine),
      threads_(threads),
      ranks_(ranks),
      kernels_(row_kernels(context, threads)),
      shape_(data.points()) {
  shape_.data = nullptr;
  if (is_converted(shape_.type, shape_.d, cosine_)) shape_.type = unit_type(shape_.type);
  if (cosine_ && data.sparse() != nullptr) unit_sparse_ = data.sparse()->at_unit_length(shape_.type, weights.values);
}

std::span<const ColumnRange> JobRows::columns() {
  if (!columns_.empty()) return columns_;
  if (unit_sparse_) {
    columns_ = unit_sparse_->ranges();
    for (ColumnRange& column : columns_) column.merge({-1, 1, 1});
    return columns_;
  }
  std::vector<ColumnRange>& unit = data_.converted(true).columns;
  if (cosine_ && unit.empty()) {
    std::vector<ColumnRange> found(shape_.d, {-1, 1, 1});
    std::size_t rows = shape_.n;
    while (rows > 1 && !fits_whole(0) && !has_room(2 * piece_bytes(rows))) rows /= 2;
    for_each_piece(rows, [&](std::size_t /*first*/, const Points& piece) {
      const std::vector<ColumnRange> own = kernels_->scan(piece);
      for (std::size_t c = 0; c < own.size(); ++c) found[c].merge(own[c]);
    });
    unit = std::move(found);
  }
  const std::span<const ColumnRange> own = cosine_ ? unit : data_.columns(threads_);
  columns_.assign(own.begin(), own.end());
  if (ranks_ != nullptr && !is_whole(shape_.type)) ranks_->merge(columns_);
  return columns_;
}

std::span<const double> JobRows::weights() const {
  if (weights_.memory == Memory::host || !is_weighted()) return weights_.values;
  if (host_weights_.empty()) {
    host_weights_.resize(shape_.n);
    kernels_->download(host_weights_.data(), weights_.values.data(), weights_.values.size_bytes());
  }
  return host_weights_;
}

std::shared_ptr<const double> JobRows::weights_of(std::size_t first, std::size_t count) {
  if (!is_weighted()) return nullptr;
  SharedInput shared = shared_weights_;
  if (!shared && (count == shape_.n || weights_.memory == kernels_->memory()))
    shared = shared_weights_ = kernels_->share(weights_.values.data(), weights_.values.size_bytes(), weights_.memory);
  if (shared) return {shared, static_cast<const double*>(shared.get()) + first};
  return std::static_pointer_cast<const double>(kernels_->share(&weights_.values[first], count * sizeof(double)));
}

const ColumnRange* JobRows::weight_range() {
  if (!is_weighted()) return nullptr;
  if (!weight_range_) {
    const Points column{weights_.values.data(), Element::float64, shape_.n, 1};
    std::vector<ColumnRange> range =
        weights_.memory == Memory::host ? cpu::scan_columns(column, threads_) : kernels_->scan(column);
    if (range.front().min < 0 || !range.front().is_finite()) validate_weights(weights(), first_row(), threads_);
    if (ranks_ != nullptr) ranks_->merge(range);
    if (range.front().max == 0) throw DataError({Fault::Kind::no_weight});
    weight_range_ = range.front();
  }
  return &*weight_range_;
}

bool JobRows::has_room(std::size_t bytes) const {
  // A GPU's context counts what it has handed out, and the CPU's does not.
  const bool uncounted = context_.backend() == Backend::cpu && has_copy();
  const std::size_t input_bytes = sparse() != nullptr ? 24 * sparse()->values.size() : data_.points().bytes();
  return context_.has_room(bytes + (uncounted ? shape_.bytes() : 0), input_bytes);
}

bool JobRows::make_room(std::size_t bytes) {
  while (!has_room(bytes)) {
    if (!data_.release_some()) return false;
  }
  return true;
}

bool JobRows::fits_whole(std::size_t spare_bytes) const {
  // A copy that took the last of the memory would leave none to work in.
  const std::size_t copy = converts() && !has_copy() ? shape_.bytes() : 0;
  return !data_.is_streamed() && has_room(copy + std::max(spare_bytes, copy / 3));
}

OwnedPoints JobRows::converted(RowKernels& kernels, const Points& rows, std::size_t first) const {
  if (!converts()) return {rows, nullptr};
  const Buffer memory = kernels.allocate(rows.n * rows.d * size_of(shape_.type));
  if (!cosine_) {
    kernels.widen(rows, static_cast<float*>(memory.get()));
  } else if (const std::size_t zeros = kernels.scale_rows(rows, memory.get()); zeros < rows.n) {
    throw DataError({Fault::Kind::zero_row, data_.input(), first_row() + first + zeros});
  }
  return {{memory.get(), shape_.type, rows.n, rows.d}, memory};
}

Points JobRows::whole() {
  if (!converts()) return data_.points();
  std::optional<OwnedPoints>& copy = data_.converted(cosine_).copy;
  if (!copy) copy = converted(*kernels_, data_.points(), 0);
  return static_cast<const Points&>(*copy);
}

std::size_t JobRows::piece_bytes(std::size_t rows) const {
  return converts() ? rows * shape_.d * size_of(shape_.type) : 0;
}

void JobRows::for_each_piece(std::size_t most_rows, const Prepared::ChunkBody& body) {
  if (sparse() != nullptr) return body(0, shape_);
  const auto cut = [&](std::size_t first, const Points& chunk, bool is_ready) {
    // Pieces are even, and begin at a multiple of 16 rows, as the GPU's loads need.
    const std::size_t pieces = (chunk.n + most_rows - 1) / most_rows;
    const std::size_t step = ((chunk.n + pieces - 1) / pieces + 15) / 16 * 16;
    for (std::size_t done = 0; done < chunk.n; done += step) {
      const Points rows = rows_of(chunk, done, std::min(step, chunk.n - done));
      const OwnedPoints piece = is_ready ? OwnedPoints{rows, nullptr} : converted(*kernels_, rows, first + done);
      body(first + done, piece);
    }
  };
  if (fits_whole(0)) return cut(0, whole(), true);
  data_.for_each_chunk([&](std::size_t first, const Points& chunk) { cut(first, chunk, false); });
}

OwnedPoints JobRows::read(std::size_t first, std::size_t count) const {
  const auto room = std::make_shared<std::vector<std::byte>>();
  const Points rows = data_.read(first, count, *room);
  return converts() ? converted(*cpu::row_kernels(threads_), rows, first) : OwnedPoints{rows, room};
}

std::vector<double> JobRows::gather_own(std::span<const std::size_t> own) const {
  if (sparse() != nullptr) return sparse()->gather(own);
  const std::size_t d = shape_.d;
  std::vector<double> values = own.empty() ? std::vector<double>() : data_.gather(own);
  for (std::size_t at = 0; cosine_ && at < own.size(); ++at) {
    const std::span<double> row(&values[at * d], d);
    if (!scale_to_unit_length(row.data(), d, row.data()))
      throw DataError({Fault::Kind::zero_row, data_.input(), first_row() + own[at]});
    if (shape_.type == Element::float32)
      std::ranges::transform(row, row.begin(), [](double x) { return static_cast<float>(x); });
  }
  return values;
}

std::vector<double> JobRows::gather(std::span<const std::size_t> rows) const {
  if (ranks_ == nullptr) return gather_own(rows);
  const std::size_t d = shape_.d;
  const auto is_own = [&](std::size_t row) { return row >= first_row() && row < first_row() + shape_.n; };
  std::vector<std::size_t> own;
  for (const std::size_t row : rows) {
    if (is_own(row)) own.push_back(row - first_row());
  }
  const std::vector<double> values = gather_own(own);
  std::vector<double> all(rows.size() * d);
  for (std::size_t at = 0, taken = 0; at < rows.size(); ++at) {
    if (is_own(rows[at])) std::copy_n(&values[taken++ * d], d, &all[at * d]);
  }
  ranks_->unite(std::span(all));
  return all;
}

}  // namespace kmbench::engine
