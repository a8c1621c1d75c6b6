// The public fits across ranks. The ranks first see that they were asked the same, and those that have no rows are
// given the answer at the end.
#include <fmt/core.h>

#include <sstream>

#include "library/kmeans/fit.hpp"

namespace kmbench {
namespace engine {
namespace {

std::uint64_t hash_of(std::span<const std::byte> bytes) {
  std::uint64_t hash = bytes.size();
  for (const std::uint64_t word : words_of(bytes)) hash = std::rotl((hash ^ word) * 0x100000001b3, 29);
  return hash;
}

struct Setting {
  const char* name;
  std::uint64_t value;
  bool is_number = true;
  bool is_of_rows = false;  ///< so a rank that has none may differ
};

class RankedFit {
 public:
  RankedFit(const Context& context, const MatrixView& shard, const FitOptions& options, MiniBatchHistory* history,
            const FitOutput& output, Communicator& transport)
      : context_(context), shard_(shard), options_(options), history_(history), output_(output), ranks_(transport) {}

  FitSummary solve() {
    const ContextState::Lock lock(context_.state());
    ranks_.together([&] {
      kernels_ = row_kernels(context_.state(), context_.state().threads(options_.threads));
      compare_settings();
    });
    ranks_.together([&] {
      if (shard_.n == 0) return;
      const PreparedData data = prepared();
      summary_ = history_ != nullptr ? partial_fit_shard(data, options_, *history_, output_, &ranks_)
                                     : fit_shard(data, options_, output_, &ranks_);
    });
    if (ranks_.has_empty_shards()) ranks_.together([&] { share_answer(); });
    return summary_;
  }

 private:
  [[nodiscard]] std::size_t k() const {
    return options_.start.empty() || shard_.d == 0 ? options_.k : options_.start.size() / shard_.d;
  }

  [[nodiscard]] std::uint64_t hash_in(std::span<const double> values, Memory memory) const {
    if (values.empty()) return 0;
    context_.state().require_place(values.data(), memory, "the start or the history's values");
    std::vector<std::byte> bytes(values.size_bytes());
    kernels_->copy(bytes.data(), Memory::host, values.data(), memory, bytes.size());
    return hash_of(bytes);
  }

  [[nodiscard]] std::vector<Setting> settings() const {
    const FitOptions& own = options_;
    const auto word = [](auto value) { return static_cast<std::uint64_t>(value); };
    const auto text = [](const std::string& value) { return hash_of(std::as_bytes(std::span(value))); };
    return {
        {"whether the rows are a batch of a stream", word(history_ != nullptr), false},
        {"the number of columns", shard_.d},
        {"k", k()},
        {"the type of the values", word(shard_.type), false, true},
        {"whether there are weights", word(own.weights.empty()), false, true},
        {"the start", own.start.empty() ? text(own.init) : hash_in(own.start, own.start_memory), false},
        {"the seed", own.start.empty() || history_ != nullptr ? own.seed : 0},
        {"the restarts", word(own.restarts)},
        {"the passes", word(own.passes)},
        {"the round limit", word(own.max_iter)},
        {"tol", word(bits_of(own.tol + 0.0)), false},
        {"the metric", word(own.metric), false},
        {"the rule for empty clusters", word(own.empty), false},
        {"integer centroids", word(own.integer_centroids), false},
        {"the strategy", text(own.strategy), false},
        {"whether labels are wanted", word(output_.counts == nullptr), false},
        {"the stream's history",
         history_ != nullptr
             ? hash_in(history_->values, history_->memory) + 2 * history_->rows_seen + word(history_->moves)
             : 0,
         false},
    };
  }

  void compare_settings() {
    const std::vector<Setting> own = settings();
    std::vector<std::uint64_t> words{shard_.n};
    for (const Setting& setting : own) words.push_back(setting.value);
    const std::vector<std::uint64_t> all = ranks_.gather(words);
    std::vector<std::uint64_t> rows;
    for (std::size_t at = 0; at < all.size(); at += words.size()) rows.push_back(all[at]);
    ranks_.set_rows(rows);
    if (ranks_.points() == 0) throw InputError("no rank has any rows");
    while (rows[leader_] == 0) ++leader_;
    for (std::size_t at = 0; at < own.size(); ++at) {
      const auto value_on = [&](std::size_t rank) { return all[rank * words.size() + 1 + at]; };
      for (std::size_t rank = 0; rank < rows.size(); ++rank) {
        if (value_on(rank) == value_on(leader_) || (own[at].is_of_rows && rows[rank] == 0)) continue;
        throw InputError(
            fmt::format("ranks {} and {} disagree on {}{}", leader_, rank, own[at].name,
                        own[at].is_number ? fmt::format(": {} and {}", value_on(leader_), value_on(rank)) : ""));
      }
    }
  }

  /// A bad value is named by its row in the whole table.
  [[nodiscard]] PreparedData prepared() const try {
    PreparedData data(context_, shard_);
    if (options_.integer_centroids) data.state().require(ValueRule::whole, kernels_->threads());
    return data;
  } catch (const DataError& error) {
    Fault fault = error.fault();
    fault.row += ranks_.first_row();
    throw DataError(fault);
  }

  /// From the first rank that has rows to those that have none.
  void share(void* values, std::size_t bytes, Memory memory = Memory::host) {
    if (bytes == 0) return;
    if (values == nullptr) throw InputError("one of the output's addresses is null");
    std::vector<std::byte> host(bytes);
    if (ranks_.rank() == leader_) kernels_->copy(host.data(), Memory::host, values, memory, bytes);
    ranks_.unite(std::span(host));
    if (shard_.n == 0) kernels_->copy(values, memory, host.data(), Memory::host, bytes);
    kernels_->wait();
  }

  template <class T>
  void share(T& value) {
    share(&value, sizeof value);
  }

  void share_answer() {
    share(output_.centres, k() * shard_.d * sizeof(double), output_.memory);
    if (output_.counts != nullptr) share(output_.counts, k() * sizeof *output_.counts, output_.memory);
    if (history_ != nullptr) {
      share(history_->values.data(), history_->values.size_bytes(), history_->memory);
      share(history_->rows_seen);
      share(history_->greatest_weight);
    }
    share(summary_.iterations);
    share(summary_.converged);
    share(summary_.inertia);
    share(summary_.empty_clusters);
    std::string lines;
    for (const std::string& notice : summary_.notices) lines += notice + '\n';
    std::size_t size = lines.size();
    share(size);
    lines.resize(size);
    share(lines.data(), size);
    if (shard_.n > 0) return;
    summary_.implementation = implementation_name(context_.backend());
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) summary_.notices.push_back(line);
  }

  const Context& context_;
  const MatrixView& shard_;
  const FitOptions& options_;
  MiniBatchHistory* history_;
  const FitOutput& output_;
  Shards ranks_;
  std::unique_ptr<RowKernels> kernels_;
  std::size_t leader_ = 0;
  FitSummary summary_;
};

}  // namespace
}  // namespace engine

FitSummary fit(const Context& context, const MatrixView& shard, const FitOptions& options, const FitOutput& output,
               Communicator& ranks) {
  return engine::RankedFit(context, shard, options, nullptr, output, ranks).solve();
}

FitSummary partial_fit(const Context& context, const MatrixView& shard, const FitOptions& options,
                       MiniBatchHistory& history, const FitOutput& output, Communicator& ranks) {
  return engine::RankedFit(context, shard, options, &history, output, ranks).solve();
}

}  // namespace kmbench
