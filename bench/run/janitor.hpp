#pragma once

#include <sys/types.h>

#include <vector>

#include "datasets/temporary.hpp"
#include "library/core/immovable.hpp"

namespace kmbench::bench {

/// The living ones. MPI's ranks leave their launcher's process group, but not its session.
std::vector<pid_t> members_of(pid_t session);

/// Ends every process of a session. They get two seconds to end by themselves, as `mpirun` needs to stop its ranks.
void end_session(pid_t session);

/// A scratch folder, and a small process that outlives this one, even after `kill -9`, to end the workers and remove
/// the folder. If both are killed, the next Janitor removes it. It forks, so create it before any thread starts.
class Janitor : Immovable {
 public:
  Janitor();
  ~Janitor();

  [[nodiscard]] const data::fs::path& scratch() const { return scratch_; }

  void watch(pid_t session) const { tell(session); }
  void forget(pid_t session) const { tell(-session); }

 private:
  void tell(pid_t message) const;

  data::Temporary claim_;
  data::fs::path scratch_;
  data::Descriptor pipe_;
  pid_t process_ = -1;
};

}  // namespace kmbench::bench
