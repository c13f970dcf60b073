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
void take_turns_with_siblings(TeamContext& context, const File& lock) {
  constexpr std::uint64_t most_attempts = 200;
  const bool locks = context.shape.local_rank(context.rank()) == 0 && lock &&
                     (context.settings.ranks_per_node == 0 || context.rank() == 0);
  for (std::uint64_t attempt = 1; attempt <= most_attempts; ++attempt) {
    const bool held = !locks || flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (on_all_ranks(context, held)) return;
    if (locks) flock(lock.descriptor(), LOCK_UN);
    std::this_thread::sleep_for(std::chrono::microseconds{context.id() / attempt % (100 * attempt)});
  }
}

template <class Create>
Window agree_on_window(TeamContext& context, Create create) {
  if (!context.may_make_windows) return {};
  const File lock{"/dev/shm"};
  // An MPI may keep a window's state in a file that a machine's ranks share.
  const bool is_safe = context.can_share_windows || !may_share_state_of_windows();
  if (!on_all_ranks(context, is_safe && may_map_shared_file_of(0))) return {};
  if (is_old_open_mpi()) take_turns_with_siblings(context, lock);
  Window window = create();
  if (!on_all_ranks(context, static_cast<bool>(window))) {
    window.disown();
  } else if (!on_all_ranks(context, window.open_epoch()) ||
             (context.monitor.directory().is_one_machine() &&
              !on_all_ranks(context, window.mend_for_one_machine(context.windows, context.communicator())))) {
    window.free();
  }
  return window;
}

}  // namespace

Window make_window(TeamContext& context, std::span<std::byte> memory) {
  return agree_on_window(context, [&] { return Window::create(context.windows, context.communicator(), memory); });
}

Window make_dynamic_window(TeamContext& context) {
  return agree_on_window(context, [&] { return Window::create_dynamic(context.windows, context.communicator()); });
}

void fail_for_window(std::string_view what) {
  fail(ErrorCode::unsupported, what, ": MPI cannot make a window over this team's ranks; ", window_advice(),
       ". Low limits on open files, file size or address space also prevent it, and so can a container for each rank");
}

}  // namespace mullion::detail
