#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "lib/system/pages.hpp"
#include "rma/mpi/window.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

using BufferPair = std::array<std::span<const std::byte>, 2>;

class ExposureWindow;

/// Keeps some of the program's memory within the other ranks' reach.
class Exposure {
 public:
  Exposure() = default;
  Exposure(Exposure&& other) noexcept : window_(other.window_), held_(std::exchange(other.held_, {})) {}
  Exposure& operator=(Exposure&& other) noexcept {
    std::swap(window_, other.window_);
    std::swap(held_, other.held_);
    return *this;
  }
  ~Exposure();

  [[nodiscard]] bool covers(std::span<const std::byte> bytes) const;

 private:
  friend class ExposureWindow;

  struct Pages {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
  };

  ExposureWindow* window_ = nullptr;
  std::array<Pages, 2> held_{};
};

/// The dynamic window to which the buffers of one-sided collectives are attached, and its gate.
///
/// MPI cannot take an address back, so a rank counts itself in at the owner's gate before each put or get, and out
/// after it. An owner that gives up shuts its gate, and waits for those inside. Later visitors find it shut.
class ExposureWindow {
 public:
  /// Collective. It tests false afterwards if MPI refuses.
  void open(TeamContext& context);

  /// For the team's end: leaves the window to its list.
  void close();

  explicit operator bool() const { return static_cast<bool>(window_); }
  [[nodiscard]] const Window& window() const { return window_; }

  /// Attaches as much as it can. Pages that are attached already are shared, and any thread may call this.
  Exposure expose(const BufferPair& buffers);

  /// The offset of this rank's gate.
  [[nodiscard]] std::size_t gate() const { return reinterpret_cast<std::uintptr_t>(gate_.data()); }

  /// These start to pass a gate, by way of `pass`. Once that has entered, it says whether the gate was open.
  [[nodiscard]] MpiRequest start_entering(Target gate, WordUpdate& pass) const;
  [[nodiscard]] MpiRequest start_leaving(Target gate, WordUpdate& pass) const;
  static bool was_open(const WordUpdate& pass);

  /// Starts a round trip to a gate that changes nothing.
  [[nodiscard]] MpiRequest start_knocking(Target gate, WordUpdate& pass) const;

  /// For good. On return no other rank reads or writes through this rank's gate.
  void shut_gate(int rank) const noexcept;

 private:
  friend class Exposure;

  struct Attachment {
    std::uintptr_t end = 0;
    std::size_t holders = 0;
  };

  Exposure::Pages hold(Exposure::Pages pages);
  void release(Exposure::Pages pages) noexcept;

  Mapping gate_;
  std::mutex mutex_;  // for the window's attachments
  Window window_;
  std::map<std::uintptr_t, Attachment> attachments_;  // by their start
};

}  // namespace mullion::detail
