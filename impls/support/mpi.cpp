#include "impls/support/mpi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <stdexcept>
#include <thread>

#include "impls/support/cuda_card.hpp"

namespace kmbench::mpi {
namespace {

enum class Signal : std::uint8_t { wake, work, rest, leave };

World& the_world() {
  static World world;
  return world;
}

std::map<std::string_view, void (*)(const Order&)>& followers() {
  static std::map<std::string_view, void (*)(const Order&)> all;
  return all;
}

/// Rank 0's signal. MPI waits by spinning, which a rank that is `idle` must not do while other workers are timed.
Signal exchange(Signal signal, bool idle = false) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibcast(&signal, 1, MPI_BYTE, 0, MPI_COMM_WORLD, &request), "signalling");
  std::chrono::microseconds nap(50);
  for (int done = 0; idle && done == 0;
       nap = std::min<std::chrono::microseconds>(nap + nap / 4, std::chrono::milliseconds(100))) {
    std::this_thread::sleep_for(nap);
    check(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "signalling");
  }
  check(MPI_Wait(&request, MPI_STATUS_IGNORE), "signalling");
  return signal;
}

void rest_here() {
  (cuda_in_use() ? cuda_card_device() : cpu_device()).rest();
  barrier();
}

template <class T>
void share_option(T& value) {
  broadcast(std::span(&value, 1));
}

void share_option(std::string& text) {
  std::size_t size = text.size();
  broadcast(std::span(&size, 1));
  text.resize(size);
  broadcast(std::span(text));
}

Order share(Order order) {
  broadcast(std::span(&order.shape, 1));
  for_each_option([](const OptionEntry& /*entry*/, auto& value) { share_option(value); }, order.options);
  order.start.resize(order.shape.k * order.shape.d);
  broadcast(std::span(order.start));
  return order;
}

std::vector<std::string> from_all(const std::string& text) {
  using Line = std::array<char, 256>;
  Line own{};
  text.copy(own.data(), own.size() - 1);
  std::vector<Line> lines(static_cast<std::size_t>(world().size));
  check(MPI_Allgather(own.data(), own.size(), MPI_CHAR, lines.data(), own.size(), MPI_CHAR, MPI_COMM_WORLD),
        "meeting the ranks");
  std::vector<std::string> all(lines.size());
  std::ranges::transform(lines, all.begin(), [](const Line& line) { return line.data(); });
  return all;
}

class AllRanks final : public Device {
 public:
  DeviceStatus status() override {
    const std::vector<Place>& places = world().places;
    if (std::ranges::any_of(places, [](const Place& place) { return place.card.empty(); })) return {};
    return {Hardware::gpu, places.back().model};
  }
  std::size_t free_bytes() override {
    return cuda_card().unavailable.empty() ? cuda_card_device().free_bytes() : SIZE_MAX;
  }
  void wake() override {
    exchange(Signal::wake);
    barrier();
  }
  void rest() override {
    exchange(Signal::rest);
    rest_here();
  }
};

}  // namespace

void check(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI: {}: {}", what, text.data()));
}

const World& world() { return the_world(); }

std::map<std::string, double> World::census(int first_worker) const {
  std::set<std::string> hosts;
  std::set<std::string> cards;
  for (const Place& place : places) {
    hosts.insert(place.host);
    if (&place - places.data() >= first_worker && !place.card.empty()) cards.insert(place.host + " " + place.card);
  }
  return {{"hosts", hosts.size()}, {"gpus", cards.size()}};
}

Session::Session() {
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "starting");
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "starting");
  World& world = the_world();
  check(MPI_Comm_rank(MPI_COMM_WORLD, &world.rank), "starting");
  check(MPI_Comm_size(MPI_COMM_WORLD, &world.size), "starting");
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  check(MPI_Get_processor_name(name.data(), &length), "starting");
  const std::vector<std::string> hosts = from_all(name.data());
  const auto own = hosts.begin() + world.rank;
  world.neighbours = static_cast<int>(std::ranges::count(hosts, *own));
  choose_cuda_card(static_cast<int>(std::count(hosts.begin(), own, *own)));
  const std::vector<std::string> cards = from_all(cuda_card().unavailable.empty() ? cuda_card().pci_bus_id : "");
  const std::vector<std::string> models = from_all(cuda_card().model);
  for (std::size_t rank = 0; rank < hosts.size(); ++rank)
    world.places.push_back({hosts[rank], cards[rank], models[rank]});
}

Session::~Session() {
  // A rank that fails must not wait here for ranks that wait for it. Its exit makes the launcher end them.
  if (std::uncaught_exceptions() == 0) MPI_Finalize();
}

Device& device() {
  static AllRanks ranks;
  return ranks;
}

void lead(const KMeansJob& job) {
  exchange(Signal::work);
  Shape shape = shape_of(job);
  shape.strategy = {};
  share({shape, with_options(KMeansOptions(), job), {job.start.begin(), job.start.end()}});
}

Follower::Follower(std::string_view implementation, void (*follow)(const Order&)) {
  followers()[implementation] = follow;
}

void follow(std::string_view implementation) {
  for (Signal signal = Signal::rest; signal != Signal::leave;) {
    signal = exchange(signal, signal == Signal::rest);
    if (signal == Signal::wake) barrier();
    if (signal == Signal::work) followers().at(implementation)(share({}));
    if (signal == Signal::rest) rest_here();
  }
}

void dismiss() { exchange(Signal::leave); }

}  // namespace kmbench::mpi
