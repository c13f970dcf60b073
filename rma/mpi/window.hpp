#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// A place in one rank's part of a window.
struct Target {
  int rank = 0;
  std::size_t offset = 0;
};

/// An atomic update of one word. It must stay where it is until its request finishes.
struct WordUpdate {
  enum class Kind : std::uint8_t { replace, add };

  Kind kind = Kind::replace;
  std::uint64_t operand = 0;
  std::uint64_t previous = 0;
};

/// An MPI window, and with it every RMA call of the library. Making and freeing one is collective and cannot time out.
/// The destructor therefore leaves to MPI_Finalize a window that was not freed.
class Window {
 public:
  Window() = default;
  Window(Window&& other) noexcept : handle_(std::exchange(other.handle_, MPI_WIN_NULL)), locked_(other.locked_) {}
  Window& operator=(Window&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(locked_, other.locked_);
    return *this;
  }
  ~Window() = default;

  /// Memory that all ranks of `node` map. Tests false if MPI refuses.
  static Window allocate_shared(MPI_Comm node, std::size_t bytes);

  /// Opens `memory` to all ranks of `team`, in one passive-target epoch. Tests false if MPI refuses.
  static Window create(MPI_Comm team, std::span<std::byte> memory);

  explicit operator bool() const { return handle_ != MPI_WIN_NULL; }

  void free();

  /// Where this process sees a rank's part of a shared window.
  [[nodiscard]] std::byte* shared_part(int local_rank) const;

  /// Complete at the target on return.
  void put(Target target, std::span<const std::byte> bytes) const;
  void get(Target target, std::span<std::byte> bytes) const;

  /// At most 1 GiB.
  [[nodiscard]] MpiRequest start_get(Target target, std::span<std::byte> bytes) const;

  /// The request finishes when the target has answered, and so has the update: no blocking flush is needed.
  [[nodiscard]] MpiRequest start_update(Target target, WordUpdate& update) const;

  /// Orders this process's loads and stores with RMA calls on its own part.
  void sync() const;

 private:
  MPI_Win handle_ = MPI_WIN_NULL;
  bool locked_ = false;
};

/// Whether this is an Open MPI before version 5, whose windows need two workarounds.
bool is_old_open_mpi();

/// What to try when MPI refuses a window over a team.
std::string window_advice();

}  // namespace mullion::detail
