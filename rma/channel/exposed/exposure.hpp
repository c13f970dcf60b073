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

/// The dynamic window to which the buffers of one-sided collectives are attached.
///
/// A peer may still hold the address of a buffer whose owner has failed. So each put or get is counted at the owner
/// while it lasts. An owner that gives up refuses new ones, and waits for the count to reach zero.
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

  /// The offset of this rank's counter.
  [[nodiscard]] std::size_t counter() const { return reinterpret_cast<std::uintptr_t>(counter_.data()); }

  /// These start to count an access in or out. Once `update` has counted it in, it says whether the access may go on.
  [[nodiscard]] MpiRequest start_entering(Target counter, WordUpdate& update) const;
  [[nodiscard]] MpiRequest start_leaving(Target counter, WordUpdate& update) const;
  static bool was_open(const WordUpdate& update);

  /// Starts a round trip to a counter that changes nothing.
  [[nodiscard]] MpiRequest start_reading(Target counter, WordUpdate& update) const;

  /// For good. On return no other rank reads or writes this rank's buffers.
  void revoke(int rank) const noexcept;

 private:
  friend class Exposure;

  struct Attachment {
    std::uintptr_t end = 0;
    std::size_t holders = 0;
  };

  Exposure::Pages hold(Exposure::Pages pages);
  void release(Exposure::Pages pages) noexcept;

  Mapping counter_;
  std::mutex mutex_;  // for the window's attachments
  Window window_;
  std::map<std::uintptr_t, Attachment> attachments_;  // by their start
};

}  // namespace mullion::detail
