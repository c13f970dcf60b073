#pragma once

#include <cstdint>
#include <string>

#include "lib/settings/settings.hpp"
#include "lib/shape.hpp"
#include "lib/text.hpp"
#include "lib/trace.hpp"
#include "rma/mpi/window.hpp"
#include "rma/transport/endpoint.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// Who is in a team, where they are, and what they have agreed on. All else that a team has is built on this.
struct TeamContext {
  /// Collective over `own`, on which it makes a transport. It has only what a team needs to send messages and to end.
  TeamContext(Communicator own, const AllSettings& given);

  /// Collective. Agrees on the settings, and finds out where the ranks are.
  void convene(const AllSettings& given, const std::vector<int>& machine_ranks, std::string name);

  /// Not collective. For `members`, which are ranks of `parent`, on its transport and with its settings.
  TeamContext(const TeamContext& parent, std::span<const int> members, std::uint64_t context_id);

  TeamContext(const TeamContext&) = delete;
  TeamContext& operator=(const TeamContext&) = delete;
  ~TeamContext() = default;

  [[nodiscard]] int rank() const { return endpoint.rank(); }
  [[nodiscard]] int size() const { return endpoint.size(); }
  [[nodiscard]] std::uint64_t id() const { return endpoint.context_id(); }
  [[nodiscard]] Transport transport() const { return settings.transport.value_or(Transport::automatic); }

  /// An Error unless the team has a rank `other`.
  void check_rank(std::string_view what, int other) const {
    if (other >= 0 && other < size()) return;
    fail(ErrorCode::out_of_range, "rank ", rank(), " asked for ", what, " rank ", other,
         ", but the team has ranks 0 to ", size() - 1);
  }

  /// Collective the first time, and all ranks must have arrived. Only windows need these.
  MPI_Comm communicator();
  MPI_Comm node_communicator();

  /// Collective. Gives back the windows, the communicators and the context.
  void end();

  bool can_share_windows = true;           ///< unless containers keep a machine's ranks apart
  bool may_make_windows = true;            ///< unless it must make no MPI object
  bool may_have_gpus = false;              ///< if some rank's machine has one, in this team or its parent
  std::optional<bool> can_map_neighbours;  ///< once the team or its parent has tried
  Tag agreement_tag = Tag::agreement;
  Endpoint endpoint;
  WindowList windows;
  Monitor monitor;
  Shape shape;
  AllSettings settings;
  const TuningFile::Section* tuned = nullptr;  ///< the tuning file's word on such a team, if any
  Trace* trace = nullptr;                      ///< null unless it is traced

 private:
  Communicator all_;
  Communicator node_;
};

/// Collective. A communicator for a team, or the same Error on all ranks if one has no memory to go on with.
Communicator copy_when_all_arrive(MPI_Comm parent, const Settings& given);

}  // namespace mullion::detail
