#include "rma/team/placement.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "lib/system/cpu.hpp"
#include "lib/system/topology.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/registry.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

void note_crowding(MPI_Comm machine) {
  CpuMask cpus = allowed_cpus();
  combine_by_mpi(machine, cpus, MPI_BOR);
  if (ranks_in(machine) > count_cpus(cpus)) registry().note_crowding();
}

// Ranks in containers of their own can crash or hang an MPI that makes them a shared window. Its file must be in a
// /dev/shm that all of them see. And Open MPI 4.1 takes any process with the maker's id for the file's maker.
bool can_share_windows(std::span<const Residence> residences) {
  std::map<int, std::uint64_t> shared_memory;  // by machine
  std::set<std::pair<int, pid_t>> processes;
  return std::ranges::all_of(residences, [&](const Residence& rank) {
    return shared_memory.try_emplace(rank.machine, rank.shared_memory).first->second == rank.shared_memory &&
           (!is_open_mpi() || processes.emplace(rank.machine, rank.process).second);
  });
}

// The first rank whose files `own` can find in /proc.
int first_in_container_of(const Residence& own, std::span<const Residence> residences) {
  return static_cast<int>(std::ranges::find_if(residences,
                                               [&](const Residence& other) {
                                                 return other.machine == own.machine &&
                                                        other.process_namespace == own.process_namespace;
                                               }) -
                          residences.begin());
}

}  // namespace

void find_places(Roster& roster, std::string name) {
  const auto leader_of = [&](const Communicator& part) {
    return Group{part.get()}.translate(0, Group{roster.all.get()});
  };
  Communicator node = roster.all.split_by_node();
  note_crowding(node.get());
  roster.on_one_machine = ranks_in(node.get()) == roster.size();
  const Residence own = Residence::own(rank_in(MPI_COMM_WORLD), leader_of(node));
  const std::vector<Residence> residences = gather_all(roster, own);

  // A node's ranks share memory by a window or through /proc. Where neither works, each container is a node.
  roster.can_share_windows = can_share_windows(residences);
  if (!roster.can_share_windows) node = node.split(first_in_container_of(own, residences), 0);
  const int ranks_per_node = roster.settings.ranks_per_node.value_or(0);
  if (ranks_per_node > 0) node = node.split(own.world_rank / ranks_per_node, 0);
  roster.node = std::move(node);

  Seat seat = own_seat();
  seat.node = leader_of(roster.node);
  roster.shape = Shape{gather_all(roster, seat)};
  roster.monitor.use_directory({std::move(name), roster.shape, residences, roster.rank()});
}

}  // namespace mullion::detail
