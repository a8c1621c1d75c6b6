#include "library/kmeans/exchange.hpp"

#include "library/core/cuda/card.hpp"
#include "library/core/slices.hpp"

namespace kmbench::engine {
namespace {

/// So few words take no longer to send than the marks would.
constexpr std::size_t most_unmarked_words = 2048;

/// For so many clusters.
void make_step(const Job& job, const Changes& changes, Changes::Step step, std::size_t count) {
  if constexpr (built_with_cuda) {
    if (job.kernels->memory() == Memory::device)
      return gpu::queue_step(*job.context, changes, step, count * changes.stride);
  }
  for_slices(Team(job.threads, count * changes.stride, 0x8000), count,
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               for (std::size_t at = first * changes.stride; at < last * changes.stride; ++at) changes.make(step, at);
             });
}

}  // namespace

void add_across(Shards& ranks, RowKernels& kernels, std::uint64_t* words, std::size_t count) {
  if (kernels.memory() == Memory::host || ranks.takes_device_memory()) {
    kernels.wait();
    return ranks.add({words, count}, kernels.memory());
  }
  std::vector<std::uint64_t> host(count);
  kernels.download(host.data(), words, count * sizeof *words);
  ranks.add(host);
  kernels.upload(words, host.data(), count * sizeof *words);
}

std::vector<std::uint32_t> SumExchange::changed_clusters() const {
  std::vector<std::uint32_t> clusters(job_.k + 1, 1);
  if (const std::size_t stride = job_.layout->stride(); job_.k * stride > most_unmarked_words) {
    const std::size_t words = (job_.k + 1) / 2;
    const Buffer memory = job_.kernels->zeros(words * sizeof(std::uint64_t));
    auto* marks = static_cast<std::uint64_t*>(memory.get());
    make_step(job_, {job_.state.sums, sent_, totals_, stride, nullptr, marks}, Changes::Step::mark, job_.k);
    add_across(ranks_, *job_.kernels, marks, words);
    job_.kernels->download(clusters.data(), marks, words * sizeof *marks);
  }
  std::size_t count = 0;
  for (std::uint32_t j = 0; j < job_.k; ++j) {
    if (clusters[j] != 0) clusters[count++] = j;
  }
  clusters.resize(count);
  return clusters;
}

void SumExchange::add() {
  RowKernels& kernels = *job_.kernels;
  const std::vector<std::uint32_t> clusters = changed_clusters();
  if (clusters.empty()) return;
  const std::size_t stride = job_.layout->stride();
  const SharedInput listed = kernels.share(clusters.data(), std::span(clusters).size_bytes());
  const Buffer memory = kernels.allocate(clusters.size() * stride * sizeof(std::uint64_t));
  const Changes changes{job_.state.sums,
                        sent_,
                        totals_,
                        stride,
                        static_cast<const std::uint32_t*>(listed.get()),
                        static_cast<std::uint64_t*>(memory.get())};
  make_step(job_, changes, Changes::Step::take, clusters.size());
  add_across(ranks_, kernels, changes.changes, clusters.size() * stride);
  make_step(job_, changes, Changes::Step::apply, clusters.size());
}

}  // namespace kmbench::engine
