#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "bindings/pmpi/handle_shortcuts.hpp"
#include "bindings/pmpi/teams.hpp"

namespace mullion::detail {

/// Keeps a CommunicatorState for each of the program's communicators, as an attribute of it. A handle is no key, since
/// a freed communicator's comes back as another's.
///
/// A communicator gets its id when it is made, so that its first collective needs no set-up. The id follows from its
/// parent's, and from how many have been made from that parent, which all ranks know without a message. A duplicate
/// gets its state by the attribute's copy callback, since MPI_Comm_idup's handle cannot be used until it is complete.
class Communicators {
 public:
  /// Marks this thread while it is in one of MPI's constructors. Open MPI copies attributes in some that should not,
  /// and not all ranks call those. So the callback copies only what the innermost mark has for it.
  class Making {
   public:
    explicit Making(std::optional<CommunicatorState> duplicate = {})
        : duplicate_(std::move(duplicate)), outer_(std::exchange(innermost(), this)) {}
    Making(const Making&) = delete;
    Making& operator=(const Making&) = delete;
    ~Making() { innermost() = outer_; }

   private:
    friend Communicators;

    static Making*& innermost();

    std::optional<CommunicatorState> duplicate_;
    Making* outer_;
  };

  /// Marks a communicator while this thread is freeing it. The program's delete callbacks may make collective calls on
  /// it then. So its state is taken from its attribute at once, and kept until the end.
  class Freeing {
   public:
    Freeing(Communicators& all, MPI_Comm communicator);
    Freeing(const Freeing&) = delete;
    Freeing& operator=(const Freeing&) = delete;
    ~Freeing();

   private:
    friend Communicators;

    static Freeing*& innermost();
    static Freeing* of(MPI_Comm communicator);

    Communicators& all_;
    MPI_Comm communicator_;
    Freeing* outer_;
    CommunicatorState* state_ = nullptr;  // once no attribute holds it
  };

  explicit Communicators(Teams& teams);
  Communicators(const Communicators&) = delete;
  Communicators& operator=(const Communicators&) = delete;
  ~Communicators() = default;

  /// Null if MPI would refuse the communicator.
  CommunicatorState* find(MPI_Comm communicator) {
    CommunicatorState* const known = find_at_once(communicator);
    return known != nullptr ? known : look_up(communicator);
  }

  /// Null too if that would take a call to MPI.
  CommunicatorState* find_at_once(MPI_Comm communicator) {
    return communicator == MPI_COMM_WORLD ? &world_ : shortcuts_.find(communicator);
  }

  /// The state for the next duplicate of `parent`, unless that has none of its own.
  std::optional<CommunicatorState> next_duplicate(MPI_Comm parent);

  /// For what a constructor has just returned, which may be MPI_COMM_NULL. `parent` is the communicator over which the
  /// constructor is collective, or MPI_COMM_NULL. Without a parent that has an id, the new ranks agree on one.
  void adopt(MPI_Comm parent, MPI_Comm made);

  /// A request holds its communicator's state, which so outlives MPI_Comm_free.
  void hold(CommunicatorState& state) const { has_threads_ ? ++std::atomic_ref{state.holders} : ++state.holders; }
  void release(CommunicatorState& state) noexcept {
    if ((has_threads_ ? --std::atomic_ref{state.holders} : --state.holders) == 0) end(state);
  }

  [[nodiscard]] Teams& teams() const { return teams_; }
  [[nodiscard]] bool has_threads() const { return has_threads_; }

 private:
  void end(CommunicatorState& state) noexcept;

  static int copy(MPI_Comm parent, int key, void* extra, void* value, void* copied, int* is_copied);
  static int forget(MPI_Comm communicator, int key, void* value, void* extra);

  CommunicatorState* look_up(MPI_Comm communicator);
  void note_freed(CommunicatorState& state) noexcept;

  Teams& teams_;
  const bool has_threads_ = mpi_allows_threads();
  CommunicatorState world_;
  CommunicatorState self_;
  CommunicatorState intercommunicator_{.verdict = Verdict::intercommunicator};
  CommunicatorState unseen_{.verdict = Verdict::unseen};
  HandleShortcuts<MPI_Comm, CommunicatorState> shortcuts_;
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<std::uint64_t> ids_proposed_{0};
};

}  // namespace mullion::detail
