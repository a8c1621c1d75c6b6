// MPI for a worker program: rank 0 speaks to the supervisor and leads each job, and the other ranks follow.
#pragma once

#include <mpi.h>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "impls/options.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::mpi {

/// Throws std::runtime_error, naming `what`, unless the call succeeded.
void check(int status, const char* what);

struct Place {
  std::string host;
  std::string card;  ///< its address on that host; empty for a rank with no GPU
  std::string model;
};

struct World {
  int rank = 0;
  int size = 1;
  int neighbours = 1;  ///< ranks on this host, this one included
  std::vector<Place> places;

  /// The hosts of all ranks, and the distinct GPUs of the ranks from `first_worker` on.
  [[nodiscard]] std::map<std::string, double> census(int first_worker) const;
  /// This rank's part of a host's threads.
  [[nodiscard]] int share_of(int threads) const { return std::max(1, threads / neighbours); }
};
const World& world();

/// Starts MPI, gives each rank the GPU that its place on its host names, and ends MPI again.
class Session : Immovable {
 public:
  Session();
  ~Session();
};

/// All ranks together. It is a GPU only if every rank has one.
Device& device();

/// A job as followers see it: without the points.
struct Order {
  Shape shape;  ///< sent as bytes, so without its strategy
  KMeansOptions options;
  std::vector<double> start;
};

/// On rank 0: has every other rank call the implementation's follower.
void lead(const KMeansJob& job);

/// Define one beside an implementation's Registration.
struct Follower {
  Follower(std::string_view implementation, void (*follow)(const Order&));
};

/// On the other ranks, until `dismiss`. Between requests they sleep.
void follow(std::string_view implementation);
void dismiss();

inline void barrier() { check(MPI_Barrier(MPI_COMM_WORLD), "a barrier"); }

/// Rank 0's values, to all.
template <class T>
void broadcast(std::span<T> values) {
  constexpr std::size_t most = std::size_t{1} << 30;
  const std::span<std::byte> bytes = std::as_writable_bytes(values);
  for (std::size_t at = 0; at < bytes.size(); at += most) {
    check(MPI_Bcast(&bytes[at], static_cast<int>(std::min(most, bytes.size() - at)), MPI_BYTE, 0, MPI_COMM_WORLD),
          "a broadcast");
  }
}

/// Both take at most 2 GiB. `receive` returns how many values came.
template <class T>
void send(std::span<T> values, int rank) {
  check(MPI_Send(values.data(), static_cast<int>(values.size_bytes()), MPI_BYTE, rank, 0, MPI_COMM_WORLD), "sending");
}

template <class T>
std::size_t receive(std::span<T> room, int rank) {
  MPI_Status status{};
  check(MPI_Recv(room.data(), static_cast<int>(room.size_bytes()), MPI_BYTE, rank, 0, MPI_COMM_WORLD, &status),
        "receiving");
  int bytes = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &bytes), "receiving");
  return static_cast<std::size_t>(bytes) / sizeof(T);
}

/// A datatype of so many bytes, so that counts are of rows and fit an int.
class RowType : Immovable {
 public:
  explicit RowType(std::size_t bytes) {
    check(MPI_Type_contiguous(static_cast<int>(bytes), MPI_BYTE, &type_), "making a datatype");
    check(MPI_Type_commit(&type_), "making a datatype");
  }
  ~RowType() { MPI_Type_free(&type_); }
  [[nodiscard]] MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace kmbench::mpi
