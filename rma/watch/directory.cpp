#include "rma/watch/directory.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "lib/system/process.hpp"
#include "lib/text.hpp"

namespace mullion::detail {

ProcessInfo ProcessInfo::own(int world_rank, int machine) {
  ProcessInfo process_info{world_rank, machine, getpid(), detail::process_namespace(), shared_memory_device()};
  const std::string name = host_name();
  name.copy(process_info.host.data(), std::min(name.find('.'), process_info.host.size() - 1));
  return process_info;
}

Directory::Directory(std::string name, const Shape& shape, std::span<const ProcessInfo> process_infos, int rank)
    : name_(std::move(name)) {
  const ProcessInfo& own = process_infos[at(rank)];
  entries_.reserve(process_infos.size());
  for (const ProcessInfo& other : process_infos) {
    const bool is_visible = &other != &own && other.machine == own.machine && own.process_namespace != 0 &&
                            other.process_namespace == own.process_namespace;
    entries_.push_back({other.world_rank, shape.node_of(size()), other.machine, other.process, is_visible});
  }
  std::vector<std::string> hosts(at(shape.nodes()));
  for (int node = 0; node < shape.nodes(); ++node)
    hosts[at(node)] = process_infos[at(shape.ranks_on(node)[0])].host.data();
  hosts_ = std::make_shared<const std::vector<std::string>>(std::move(hosts));
}

Directory Directory::subset(std::span<const int> ranks) const {
  Directory part;
  part.entries_.reserve(ranks.size());
  for (const int rank : ranks) part.entries_.push_back(entries_[at(rank)]);
  part.hosts_ = hosts_;
  return part;
}

std::string Directory::team() const {
  return text(name_.empty() ? "an unnamed team" : text("team ", detail::quoted(name_)), " of ", size(), " ranks");
}

std::string Directory::describe(int rank) const {
  const Entry& entry = entries_[at(rank)];
  return text("process ", entry.process, " on ", host_of(entry.node),
              entry.world_rank == rank ? "" : text(", rank ", entry.world_rank, " of MPI_COMM_WORLD"));
}

std::optional<int> Directory::find_dead() const {
  const auto dead =
      std::ranges::find_if(entries_, [](const Entry& entry) { return entry.is_visible && has_ended(entry.process); });
  return dead != entries_.end() ? std::optional{static_cast<int>(dead - entries_.begin())} : std::nullopt;
}

}  // namespace mullion::detail
