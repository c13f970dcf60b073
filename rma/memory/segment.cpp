#include "rma/memory/segment.hpp"

#include <algorithm>

#include "lib/system/process.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

// Asked for more than /dev/shm holds, Open MPI 4 and 5 fail on one rank and hang on the others, and MPICH 4 and 5
// succeed and raise SIGBUS later. They do likewise at a process's limits. So the ranks first agree that it fits.
bool fits_on_every_node(Roster& roster, std::size_t bytes, bool shared, std::size_t headroom) {
  constexpr std::size_t kept_for_mpi = std::size_t{256} << 10U;
  const std::vector<std::size_t> wanted = gather_all(roster, bytes);
  std::size_t room = free_memory();
  if (shared) room = std::min(room, free_shared_memory());
  room = (room - std::min(room, kept_for_mpi)) / headroom;

  bool fits = true;
  std::size_t total = 0;
  for (const int rank : roster.shape.node_ranks(roster.rank())) {
    fits = fits && wanted[at(rank)] <= room;
    room -= wanted[at(rank)];
    total += wanted[at(rank)];
  }
  return on_all_ranks(roster, fits && (!shared || may_map_shared_file_of(total)));
}

}  // namespace

std::optional<Segment> Segment::allocate(Roster& roster, std::size_t bytes, Sharing sharing, std::size_t headroom) {
  const auto node_size = static_cast<int>(roster.shape.node_ranks(roster.rank()).size());
  const bool shared = sharing == Sharing::node && node_size > 1;
  bytes = round_up(std::max<std::size_t>(bytes, 1), page_size());
  const std::size_t padded = bytes + page_size();  // Open MPI 4 and 5 start a shared window 264 bytes past a page
  if (!fits_on_every_node(roster, padded, shared, headroom)) return std::nullopt;

  Segment segment;
  if (shared) {
    segment.shared_ = Window::allocate_shared(roster.windows, roster.node.get(), padded);
  } else {
    segment.private_ = Mapping{bytes};
  }
  const std::vector<char> made = gather_all(roster, static_cast<char>(segment.shared_ || segment.private_.data()));
  if (std::ranges::count(made, 0) > 0) {
    const auto has_made = [&](int rank) { return made[at(rank)] != 0; };
    if (std::ranges::all_of(roster.shape.node_ranks(roster.rank()), has_made)) segment.free();
    segment.shared_.disown();
    return std::nullopt;
  }

  for (int i = 0; shared && i < node_size; ++i) segment.parts_.push_back(next_page(segment.shared_.shared_part(i)));
  segment.local_ = {shared ? segment.mapped(roster.shape.local_rank(roster.rank())) : segment.private_.data(), bytes};
  return segment;
}

// Where UCX has registered the memory before, as for a send, MPICH 4 takes that range's start for a created window's.
// The offsets of a dynamic window are addresses, and need no start.
std::optional<Segment> Segment::around(Roster& roster, std::span<std::byte> memory) {
  Segment segment;
  segment.local_ = memory;
  segment.displacement_ = reinterpret_cast<std::uintptr_t>(memory.data());
  if (roster.size() == 1) return segment;
  segment.exposed_ = make_dynamic_window(roster);
  if (!segment.exposed_) return std::nullopt;
  const bool attached = memory.empty() || segment.exposed_.attach(memory);
  if (on_all_ranks(roster, attached)) return segment;
  segment.free();
  return std::nullopt;
}

bool Segment::expose(Roster& roster) {
  exposed_ = make_window(roster, local_);
  return static_cast<bool>(exposed_);
}

void Segment::free() {
  exposed_.free();
  shared_.free();
  *this = {};
}

}  // namespace mullion::detail
