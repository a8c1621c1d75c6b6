// `mpi-agents`: the multi-agent system of Fakhi et al., with MPI in the place of JADE. Rank 0 is the main agent and the
// dispatcher; every other rank is a team leader.
#include <lz4.h>

#include <stdexcept>

#include "impls/fakhi/main_agent.hpp"
#include "impls/support/cuda_card.hpp"
#include "impls/support/mpi.hpp"

namespace kmbench::fakhi {
namespace {

enum class Query : std::uint8_t { assign, divide, finish };

std::size_t leaders() { return static_cast<std::size_t>(mpi::world().size - 1); }
int leader_of(std::size_t tile) { return static_cast<int>(1 + tile % leaders()); }

Query exchange(Query query) {
  mpi::broadcast(std::span(&query, 1));
  return query;
}

/// For a rank with no GPU: its workers are threads.
class CpuTeamLeader final : public Team {
 public:
  explicit CpuTeamLeader(const Shape& shape) : shape_(shape) {}

  void add(const Points& tile) override { widen(tile, tiles_.emplace_back(tile.n * tile.d).data()); }

  void assign(std::span<const float> centres, const Deliver& deliver) override {
    const int threads = mpi::world().share_of(shape_.threads);
    for (const std::vector<float>& tile : tiles_) {
      membership_.resize(tile.size() / shape_.d);
#pragma omp parallel for num_threads(threads)
      for (std::size_t i = 0; i < membership_.size(); ++i)
        membership_[i] = label_of(&tile[i * shape_.d], centres.data(), shape_.d, shape_.k);
      deliver(membership_);
    }
  }

  void divide(Totals& totals, std::span<double> centres) override {
    move_to_means<double>(centres, totals.sums, totals.counts, shape_.integer_centroids);
  }

 private:
  Shape shape_;
  std::vector<std::vector<float>> tiles_;
  std::vector<float> membership_;
};

std::unique_ptr<Team> team_leader(const Shape& shape) {
  if constexpr (built_with_cuda) {
    if (cuda_card().unavailable.empty()) return gpu_team_leader(shape);
  }
  return std::make_unique<CpuTeamLeader>(shape);
}

void receive_tiles(const Shape& shape, Team& team) {
  const std::size_t step = tile_points(shape, leaders());
  std::vector<char> bytes(step * shape.d * size_of(shape.type));
  std::vector<char> packed(static_cast<std::size_t>(LZ4_compressBound(static_cast<int>(bytes.size()))));
  for (auto first = static_cast<std::size_t>(mpi::world().rank - 1) * step; first < shape.n;
       first += leaders() * step) {
    const Points tile{bytes.data(), shape.type, std::min(step, shape.n - first), shape.d};
    const auto size = static_cast<int>(mpi::receive(std::span(packed), 0));
    const auto wanted = static_cast<int>(tile.bytes());
    if (LZ4_decompress_safe(packed.data(), bytes.data(), size, wanted) != wanted)
      throw std::runtime_error("a tile arrived damaged");
    team.add(tile);
  }
}

void lead_a_team(const mpi::Order& order) {
  const std::unique_ptr<Team> team = team_leader(order.shape);
  receive_tiles(order.shape, *team);
  std::vector<float> centres(order.start.size());
  for (Query query{}; (query = exchange(query)) != Query::finish;) {
    if (query == Query::assign) {
      mpi::broadcast(std::span(centres));
      team->assign(centres, [](std::span<const float> membership) { mpi::send(membership, 0); });
    } else if (mpi::world().rank == 1) {
      Totals totals{std::vector<double>(centres.size()), std::vector<std::size_t>(order.shape.k)};
      std::vector<double> means(centres.size());
      mpi::receive(std::span(totals.sums), 0);
      mpi::receive(std::span(totals.counts), 0);
      mpi::receive(std::span(means), 0);
      team->divide(totals, means);
      mpi::send(std::span(means), 0);
    }
  }
}

/// All the team leaders, as the main agent reaches them.
class Dispatcher final : public Team {
 public:
  void add(const Points& tile) override {
    const auto size = static_cast<int>(tile.bytes());
    packed_.resize(static_cast<std::size_t>(LZ4_compressBound(size)));
    const int packed =
        LZ4_compress_default(static_cast<const char*>(tile.data), packed_.data(), size, LZ4_compressBound(size));
    send(std::span(packed_).first(static_cast<std::size_t>(packed)), leader_of(tiles_++));
    membership_.resize(std::max(membership_.size(), tile.n));
  }

  void assign(std::span<const float> centres, const Deliver& deliver) override {
    std::vector<float> copy(centres.begin(), centres.end());
    exchange(Query::assign);
    mpi::broadcast(std::span(copy));
    bytes_ += leaders() * centres.size_bytes();
    for (std::size_t tile = 0; tile < tiles_; ++tile) deliver(receive(std::span(membership_), leader_of(tile)));
  }

  void divide(Totals& totals, std::span<double> centres) override {
    exchange(Query::divide);
    send(std::span(totals.sums), 1);
    send(std::span(totals.counts), 1);
    send(centres, 1);
    receive(centres, 1);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  template <class T>
  void send(std::span<T> values, int rank) {
    mpi::send(values, rank);
    bytes_ += values.size_bytes();
  }

  template <class T>
  std::span<T> receive(std::span<T> room, int rank) {
    room = room.first(mpi::receive(room, rank));
    bytes_ += room.size_bytes();
    return room;
  }

  std::size_t tiles_ = 0;
  std::size_t bytes_ = 0;
  std::vector<char> packed_;
  std::vector<float> membership_;
};

class MpiAgents final : public Solver {
 public:
  MpiAgents(const KMeansJob& job, KMeansAnswer& answer) : job_(job), answer_(answer) {}

  void load() override { mpi::lead(job_); }

  void solve() override {
    phases_ = run_main_agent(job_, answer_, dispatcher_, leaders());
    exchange(Query::finish);
  }

  [[nodiscard]] std::map<std::string, double> extra_seconds() const override { return phases_; }

  [[nodiscard]] std::map<std::string, double> details() const override {
    std::map<std::string, double> all = mpi::world().census(1);
    all["bytes_sent"] = static_cast<double>(dispatcher_.bytes());
    return all;
  }

 private:
  const KMeansJob& job_;
  KMeansAnswer& answer_;
  Dispatcher dispatcher_;
  std::map<std::string, double> phases_;
};

Needs needs(const Shape& shape) {
  if (leaders() == 0) return {"it needs a second rank, to lead a team"};
  Needs all = team_needs(shape);
  const auto cards = static_cast<std::size_t>(mpi::world().census(1).at("gpus"));
  if (cards == 0) std::swap(all.host_bytes, all.device_bytes);
  all.device_bytes /= std::max<std::size_t>(cards, 1);
  return all;
}

const mpi::Follower follower("mpi-agents", lead_a_team);
const Registration registration({
    .name = "mpi-agents",
    .source = "Fakhi et al.",
    .summary = "compressed tiles to a rank per GPU; labels come back each round and rank 0 sums",
    .device = mpi::device,
    .precision = Precision::float32,
    .needs = needs,
    .make = kmeans_solver<MpiAgents>,
});

}  // namespace
}  // namespace kmbench::fakhi
