#pragma once

#include <cstdint>
#include <string>

#include "lib/settings/settings.hpp"
#include "lib/shape.hpp"
#include "lib/text.hpp"
#include "lib/trace.hpp"
#include "rma/mpi/postbox.hpp"
#include "rma/mpi/window.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// Who is in a team, where they are, and what they have agreed on. All else that a team has is built on this.
struct Roster {
  /// Collective over `own`. It has only what a team needs to send messages and to end.
  Roster(Communicator own, const AllSettings& given);

  /// Collective. Agrees on the settings, and finds out where the ranks are.
  void convene(const AllSettings& given, std::string name);

  /// For a team that makes no MPI object of its own, and so can only send messages.
  Roster(Postbox borrowed, Shape known_shape, const AllSettings& agreed);

  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  ~Roster() = default;

  [[nodiscard]] int rank() const { return postbox.rank(); }
  [[nodiscard]] int size() const { return postbox.size(); }
  [[nodiscard]] Transport transport() const { return settings.transport.value_or(Transport::automatic); }

  /// An Error unless the team has a rank `other`.
  void check_rank(std::string_view what, int other) const {
    if (other >= 0 && other < size()) return;
    fail(ErrorCode::out_of_range, "rank ", rank(), " asked for ", what, " rank ", other,
         ", but the team has ranks 0 to ", size() - 1);
  }

  bool on_one_machine = false;    ///< which MULLION_RANKS_PER_NODE may treat as several nodes
  bool can_share_windows = true;  ///< unless containers keep a machine's ranks apart
  Communicator all;
  Communicator node;
  WindowLedger windows;
  Postbox postbox;
  Monitor monitor;
  Outbox outbox;  ///< of the agreements
  Shape shape;
  AllSettings settings;
  const TuningFile::Section* tuned = nullptr;  ///< the tuning file's word on such a team, if any
  Trace* trace = nullptr;                      ///< null unless it is traced
  std::uint64_t id = 0;                        ///< The same on all ranks, and no other team's. Teams end in this order.
};

/// Collective. A communicator for a team, or the same Error on all ranks if one has no memory to go on with.
Communicator copy_when_all_arrive(MPI_Comm parent, const Settings& given);

/// For a wait on one of the program's communicators, whose ranks cannot yet exchange messages.
Monitor::Patience patience_among_strangers(MPI_Comm communicator, const Settings& settings);

/// Returns once all ranks of `communicator` have called it, and none has given up.
void await_all(MPI_Comm communicator, Monitor& monitor);

}  // namespace mullion::detail
