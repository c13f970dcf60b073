#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "bindings/pmpi/communicators.hpp"
#include "bindings/pmpi/packer.hpp"
#include "bindings/pmpi/windows/mended_window.hpp"
#include "bindings/pmpi/windows/program_window.hpp"
#include "rma/mpi/progress.hpp"

namespace mullion::detail {

/// The program's windows, by their handles. Every call that makes or frees one passes through here, under either name,
/// so a handle cannot come back unnoticed. Any thread may call it.
///
/// An invented handle would crash MPI's Fortran layers. So that of a window that is taken is a real one, of an empty
/// window of this rank alone. MPI thereby serves names, hints, error handlers and the program's attributes.
class Windows {
 public:
  struct Entry {
    Verdict verdict = Verdict::handled;
    std::optional<ProgramWindow> taken{};
    std::optional<MendedWindow> mended{};
    std::optional<PassiveTarget> served{};  ///< unless it is taken
    std::atomic<bool> is_reusable{false};  ///< its handle, since that has no hints, name or attributes of the program's
    bool is_being_freed = false;
  };

  /// `verdict` says why all windows stay MPI's, if they do.
  Windows(Communicators& communicators, const Datatypes& datatypes, Packer& packer, Verdict verdict)
      : allocations(communicators.teams().world_handle()),
        communicators_(communicators),
        datatypes_(datatypes),
        packer_(packer),
        verdict_(verdict) {}

  [[nodiscard]] Verdict verdict() const { return verdict_; }

  /// Null for one that it has not seen being made.
  [[nodiscard]] Entry* find(MPI_Win handle) {
    Entry* const known = shortcuts_.find(handle);
    return known != nullptr ? known : look_up(handle);
  }

  /// Collective. Sets `handle` if it takes the window. Otherwise MPI must make it, and add() gets its handle.
  Verdict try_to_make(const WindowRequest& request, MPI_Win& handle);

  /// Whether a window that stays MPI's for that reason is mended.
  [[nodiscard]] bool mends(Verdict verdict) const {
    return verdict_ == Verdict::handled && verdict >= Verdict::window_across_nodes;
  }

  /// Collective too. `parts` is there if the window is to be mended.
  void add(const WindowRequest& request, MPI_Win handle, Verdict verdict, std::optional<PartExchange>& parts);

  /// A request that is complete, for the request form of a call that was.
  [[nodiscard]] MPI_Request finished_request();

  /// The entry of a window that is about to be freed, or null. It can still be found, by the program's delete
  /// callbacks.
  std::shared_ptr<Entry> begin_freeing(MPI_Win handle);

  /// Keeps the handle of a window that was taken for a later one, if it can. Otherwise MPI must free it.
  [[nodiscard]] bool keep(MPI_Win handle, const std::shared_ptr<Entry>& entry);

  /// After MPI has. Another thread may have been given the handle meanwhile.
  void forget(MPI_Win handle, const std::shared_ptr<Entry>& entry);

  /// For MPI_Finalize.
  void close() noexcept;

  Allocations allocations;

 private:
  Entry* look_up(MPI_Win handle);
  void insert(MPI_Win handle, std::shared_ptr<Entry> entry);
  MPI_Win make_handle(const WindowRequest& request);

  Communicators& communicators_;
  const Datatypes& datatypes_;
  Packer& packer_;
  Verdict verdict_;
  HandleShortcuts<MPI_Win, Entry, 4096> shortcuts_;
  std::mutex mutex_;  // for all below, and for changing the shortcuts
  std::unordered_map<MPI_Win, std::shared_ptr<Entry>> entries_;
  std::vector<MPI_Win> spare_handles_;
};

}  // namespace mullion::detail
