#pragma once

#include <mullion/detail/atomic.hpp>
#include <mullion/section.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// A place in one rank's part of a window.
struct Target {
  int rank = 0;
  std::size_t offset = 0;

  Target operator+(std::size_t bytes) const { return {rank, offset + bytes}; }
};

/// Some bytes, from an offset on.
struct ByteRun {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// An atomic update of one word. It must stay where it is until its request finishes.
struct WordUpdate {
  enum class Kind : std::uint8_t { replace, add };

  Kind kind = Kind::replace;
  std::uint64_t operand = 0;
  std::uint64_t previous = 0;
};

/// One atomic operation on each of some elements.
struct Accumulation {
  AtomicOp op;
  DType type;
  const std::byte* operands;
  std::byte* previous;  ///< null if not wanted

  /// That of the elements after the first `count`.
  [[nodiscard]] Accumulation after(std::size_t count) const {
    const std::size_t bytes = count * size_of(type);
    return {op, type, operands + bytes, previous != nullptr ? previous + bytes : nullptr};
  }
};

/// Owns a team's windows. Freeing one is collective, and a failure can leave ranks with different ideas of which they
/// hold. But they have all made the same ones in the same order, and so the list can free what is left.
class WindowList {
 public:
  /// Collective, and all ranks must have arrived.
  void free_all();

 private:
  friend class Window;

  struct Entry {
    MPI_Win handle = MPI_WIN_NULL;
    bool locked = false;
    std::vector<std::byte*> attached;

    void free();
  };

  std::shared_ptr<Entry> add();

  std::vector<std::shared_ptr<Entry>> entries_;
};

/// An MPI window, and with it every RMA call of the library. Making and freeing one is collective and cannot time out.
/// The destructor therefore leaves to its list a window that was not freed.
class Window {
 public:
  Window() = default;
  Window(Window&& other) noexcept { *this = std::move(other); }
  Window& operator=(Window&& other) noexcept;
  ~Window() = default;

  /// Memory that all ranks of `node` map. Tests false if MPI refuses.
  static Window allocate_shared(WindowList& window_list, MPI_Comm node, std::size_t bytes);

  /// Opens `memory` to all ranks of `team`. Tests false if MPI refuses.
  static Window create(WindowList& window_list, MPI_Comm team, std::span<std::byte> memory);

  /// The same for whatever is attached later. Its offsets are addresses.
  static Window create_dynamic(WindowList& window_list, MPI_Comm team);

  /// Begins the one passive-target epoch of such a window. False if it cannot serve.
  [[nodiscard]] bool open_epoch();

  /// Collective, for a new window whose ranks all share one machine. The ranks must meet before they use it.
  [[nodiscard]] bool mend_for_one_machine(WindowList& window_list, MPI_Comm team);

  explicit operator bool() const { return handle_ != MPI_WIN_NULL; }

  void free();

  /// For a window that MPI has refused on another rank: it can never be freed.
  void disown();

  /// Where this process sees a rank's part of a shared window.
  [[nodiscard]] std::byte* shared_part(int local_rank) const;

  /// What one dynamic window is sure to take. The ucx component of Open MPI 4.1 takes the fewest, and the rdma
  /// component hangs after refusing one.
  static constexpr std::size_t most_attachments = 32;

  /// Adds memory to a dynamic window, until it is detached or the window is freed. False if the window is full.
  [[nodiscard]] bool attach(std::span<std::byte> memory);
  void detach(std::byte* memory) noexcept;

  // These borrow their buffers, and are complete after flush(). A section's first element is at `target`.
  void put(Target target, std::span<const std::byte> bytes) const;
  void get(Target target, std::span<std::byte> bytes) const;
  void put(Target target, const Section& section, std::size_t element_size, const std::byte* packed) const;
  void get(Target target, const Section& section, std::size_t element_size, std::byte* packed) const;
  void put(Target target, std::span<const ByteRun> runs, const std::byte* packed) const;  ///< fastest if they increase
  void compare_and_swap(Target target, DType type, const std::byte* expected, const std::byte* desired,
                        std::byte* seen) const;

  /// Whether accumulate() gives the right answer, and is atomic with compare_and_swap().
  [[nodiscard]] bool can_accumulate(AtomicOp op, DType type) const;

  /// On `count` consecutive elements.
  void accumulate(Target target, std::size_t count, const Accumulation& what) const;

  /// On the elements at these indices from `target`, in order. Long increasing runs are fastest.
  void accumulate(Target target, std::span<const std::size_t> indices, const Accumulation& what) const;

  /// Has the calls for `rank` leave this process, without waiting for them to be complete.
  void send_now(int rank) const;

  void flush(int rank) const;
  void try_flush(int rank) const noexcept { PMPI_Win_flush(rank, handle_); }

  /// At most 1 GiB.
  [[nodiscard]] MpiRequest start_get(Target target, std::span<std::byte> bytes) const;

  /// The request finishes when the target has answered, and so has the update: no blocking flush is needed.
  [[nodiscard]] MpiRequest start_update(Target target, WordUpdate& update) const;

  /// Orders this process's loads and stores with RMA calls on its own part.
  void sync() const;

 private:
  /// The code that serves a window, as far as the workarounds care.
  enum class Maker : std::uint8_t { other, mpich, open_mpi, open_mpi_4_pt2pt, open_mpi_4_rdma, open_mpi_5_rdma };
  class Guard;

  template <class Make>
  static Window made_by(WindowList& window_list, Make make);

  // An indexed datatype makes one message of many elements. Open MPI 4's rdma component fetches wrong values with one,
  // and its ucx component is reported to crash, so it is used only where it was seen to work.
  [[nodiscard]] bool takes_indexed_types() const { return maker_ == Maker::mpich || maker_ == Maker::open_mpi_4_pt2pt; }

  [[nodiscard]] bool saturates(const Accumulation& what) const;
  void accumulate_consecutive(Target target, std::size_t count, const Accumulation& what) const;
  void accumulate_once(Target target, int count, MPI_Datatype layout, const Accumulation& what) const;

  MPI_Win handle_ = MPI_WIN_NULL;
  Maker maker_ = Maker::other;
  bool serializes_atomics_ = false;  // whatever their datatypes
  std::shared_ptr<WindowList::Entry> entry_;
  std::unique_ptr<Window> guards_;  // see Guard
};

bool is_open_mpi();
bool is_mpich_over_ucx();

/// Open MPI names a new window after the component that serves it. Empty on other MPIs.
std::string component_of(MPI_Win window);

/// Whether MPI_Win_create may make a file that the ranks of a machine share, as MPI_Win_allocate_shared does.
bool may_share_state_of_windows();

/// Whether this is an Open MPI before version 5, whose windows need several workarounds.
bool is_old_open_mpi();

/// What to try when MPI refuses a window over a team.
std::string window_advice();

}  // namespace mullion::detail
