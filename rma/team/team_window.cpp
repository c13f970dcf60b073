#include "rma/team/team_window.hpp"

#include <sys/file.h>

#include <chrono>
#include <thread>

#include "lib/system/file.hpp"
#include "lib/system/process.hpp"
#include "lib/text.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {
namespace {

// Open MPI 4 names a window's backing file after the communicator's context id, which sibling communicators share, and
// mixes up their windows if they make them at the same moment. So each node's leader locks the node first. The lock is
// on a directory, which leaves nothing behind. Teams that each hold some of the other's nodes let go and try again; a
// lock that stays taken is some other program's.
void take_turns_with_siblings(Roster& roster, const File& lock) {
  constexpr std::uint64_t most_attempts = 200;
  const bool locks = roster.shape.local_rank(roster.rank()) == 0 && lock &&
                     (roster.settings.ranks_per_node == 0 || roster.rank() == 0);
  for (std::uint64_t attempt = 1; attempt <= most_attempts; ++attempt) {
    const bool held = !locks || flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (on_all_ranks(roster, held)) return;
    if (locks) flock(lock.descriptor(), LOCK_UN);
    std::this_thread::sleep_for(std::chrono::microseconds{roster.id() / attempt % (100 * attempt)});
  }
}

template <class Create>
Window agree_on_window(Roster& roster, Create create) {
  if (!roster.may_make_windows) return {};
  const File lock{"/dev/shm"};
  // An MPI may keep a window's state in a file that a machine's ranks share.
  const bool is_safe = roster.can_share_windows || !may_share_state_of_windows();
  if (!on_all_ranks(roster, is_safe && may_map_shared_file_of(0))) return {};
  if (is_old_open_mpi()) take_turns_with_siblings(roster, lock);
  Window window = create();
  if (!on_all_ranks(roster, static_cast<bool>(window))) {
    window.disown();
  } else if (!on_all_ranks(roster, window.open_epoch()) ||
             (roster.monitor.directory().is_one_machine() &&
              !on_all_ranks(roster, window.mend_for_one_machine(roster.windows, roster.communicator())))) {
    window.free();
  }
  return window;
}

}  // namespace

Window make_window(Roster& roster, std::span<std::byte> memory) {
  return agree_on_window(roster, [&] { return Window::create(roster.windows, roster.communicator(), memory); });
}

Window make_dynamic_window(Roster& roster) {
  return agree_on_window(roster, [&] { return Window::create_dynamic(roster.windows, roster.communicator()); });
}

void fail_for_window(std::string_view what) {
  fail(ErrorCode::unsupported, what, ": MPI cannot make a window over this team's ranks; ", window_advice(),
       ". Low limits on open files, file size or address space also prevent it, and so can a container for each rank");
}

}  // namespace mullion::detail
