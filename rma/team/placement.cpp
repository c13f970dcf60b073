#include "rma/team/placement.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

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

// A node's ranks share memory by a window or through /proc. Where neither works, each container is a node.
std::vector<Seat> seats_of(const Roster& roster, std::span<const Residence> residences) {
  const int ranks_per_node = roster.settings.ranks_per_node.value_or(0);
  std::map<std::tuple<int, std::uint64_t, int>, int> nodes;
  std::vector<Seat> seats;
  for (const Residence& rank : residences) {
    const std::tuple node{rank.machine, roster.can_share_windows ? 0 : rank.process_namespace,
                          ranks_per_node > 0 ? rank.world_rank / ranks_per_node : 0};
    seats.emplace_back(rank.seat).node = nodes.try_emplace(node, static_cast<int>(nodes.size())).first->second;
  }
  return seats;
}

}  // namespace

void find_places(Roster& roster, std::string name) {
  TaggedTransport& transport = roster.endpoint.transport();
  const Communicator machine = Communicator::node_of(roster.communicator());
  note_crowding(machine.get());
  const std::vector<int> machine_ranks = Group{machine.get()}.translate(Group{roster.communicator()});
  Residence own = Residence::own(rank_in(MPI_COMM_WORLD), machine_ranks.front());
  own.seat = own_seat();
  const bool has_rings = roster.transport() == Transport::automatic;
  if (has_rings) own.inbox = transport.open_inbox(machine_ranks);
  const std::vector<Residence> residences = gather_all(roster, own);

  roster.can_share_windows = can_share_windows(residences);
  roster.shape = Shape{seats_of(roster, residences)};
  for (const int peer : roster.shape.node_ranks(roster.rank())) {
    if (has_rings && peer != roster.rank()) transport.connect(peer, residences[at(peer)].inbox);
  }
  roster.agreement_tag = Tag::agreement;
  roster.monitor.use_directory({std::move(name), roster.shape, residences, roster.rank()});
}

}  // namespace mullion::detail
