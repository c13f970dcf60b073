#include "rma/memory/segment.hpp"

#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "lib/system/file.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {
namespace {

// Asked for more than /dev/shm holds, Open MPI 4 and 5 fail on one rank and hang on the others, and MPICH 4 and 5
// succeed and raise SIGBUS later. So the ranks first agree that it fits.
bool fits_on_every_node(Roster& roster, std::size_t bytes, bool shared, std::size_t headroom) {
  constexpr std::size_t kept_for_mpi = std::size_t{256} << 10U;
  const std::vector<std::size_t> wanted = gather_all(roster, bytes);
  std::size_t room = free_memory();
  if (shared) room = std::min(room, free_shared_memory());
  room = (room - std::min(room, kept_for_mpi)) / headroom;

  bool fits = true;
  for (const int rank : roster.shape.node_ranks(roster.rank())) {
    fits = fits && wanted[at(rank)] <= room;
    room -= wanted[at(rank)];
  }
  return on_all_ranks(roster, fits);
}

// Open MPI 4 names a window's backing file after the communicator's context id, which sibling communicators share, and
// mixes up their windows if they make them at the same moment. So each node's leader locks the node first. The lock is
// on a directory, which leaves nothing behind. Teams that each hold some of the other's nodes let go and try again; a
// lock that stays taken is some other program's.
void take_turns_with_siblings(Roster& roster, const File& lock) {
  constexpr std::uint64_t most_attempts = 200;
  const bool locks = roster.shape.local_rank(roster.rank()) == 0 && lock.descriptor() >= 0 &&
                     (roster.settings.ranks_per_node == 0 || roster.rank() == 0);
  for (std::uint64_t attempt = 1; attempt <= most_attempts; ++attempt) {
    const bool held = !locks || flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (on_all_ranks(roster, held)) return;
    if (locks) flock(lock.descriptor(), LOCK_UN);
    std::this_thread::sleep_for(std::chrono::microseconds{roster.id / attempt % (100 * attempt)});
  }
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
    segment.shared_ = Window::allocate_shared(roster.node.get(), padded);
  } else {
    segment.private_ = Mapping{bytes};
  }
  const std::vector<char> made = gather_all(roster, static_cast<char>(segment.shared_ || segment.private_.data()));
  if (std::ranges::count(made, 0) > 0) {
    const auto has_made = [&](int rank) { return made[at(rank)] != 0; };
    if (std::ranges::all_of(roster.shape.node_ranks(roster.rank()), has_made)) segment.free();
    return std::nullopt;
  }

  for (int i = 0; shared && i < node_size; ++i) segment.parts_.push_back(next_page(segment.shared_.shared_part(i)));
  segment.local_ = {shared ? segment.mapped(roster.shape.local_rank(roster.rank())) : segment.private_.data(), bytes};
  return segment;
}

bool Segment::expose(Roster& roster) {
  const File lock{"/dev/shm"};
  if (is_old_open_mpi()) take_turns_with_siblings(roster, lock);
  Window window = Window::create(roster.all.get(), local_);
  if (!on_all_ranks(roster, static_cast<bool>(window))) return false;
  exposed_ = std::move(window);
  return true;
}

void Segment::free() {
  exposed_.free();
  shared_.free();
  *this = {};
}

}  // namespace mullion::detail
