#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <span>

#include "lib/device/runtime.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Carries out puts and gets on device memory that is out of reach, by asking its owner. The pieces go by way of pinned
/// memory, several at a time, unless MPI takes the device's. Any thread may call it.
class DeviceProxy final : public PendingWork {
 public:
  /// A byte in some rank's part of a region.
  struct Position {
    int rank;
    std::uint64_t region;
    std::size_t offset;
  };

  /// `find_region` gives the start of this rank's part.
  DeviceProxy(TeamContext& context, Device device, std::function<std::byte*(std::uint64_t)> find_region)
      : context_(context), device_(device), find_region_(std::move(find_region)) {}
  DeviceProxy(const DeviceProxy&) = delete;
  DeviceProxy& operator=(const DeviceProxy&) = delete;
  ~DeviceProxy() override { withdraw(); }

  /// Complete on return. A failure breaks the team.
  void put(Position to, std::span<const std::byte> bytes);
  void get(Position from, std::span<std::byte> bytes);

  /// Serves other ranks.
  bool advance() noexcept override;

  // For the team's end.
  void close() noexcept;
  bool sends_finished();

 private:
  enum class Way : std::uint8_t { put, get };

  struct Order {
    int origin = 0;
    Way way = Way::put;
    std::uint64_t region = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  // An order under way, at either end.
  struct Piece {
    Order order;
    PooledMemory room{};  // null if MPI works on the region itself
    TransportRequest receive{};
    std::array<TransportRequest, 2> sends{};

    bool is_sent() { return sends[0].test() && sends[1].test(); }
  };

  void carry(Way way, Position spot, std::byte* buffer, std::size_t bytes);
  void ask(int peer, const Order& order, const std::byte* buffer);
  void accept(const Order& order);
  void answer(Piece& piece);
  [[nodiscard]] std::span<std::byte> target_of(const Order& order) const;

  TeamContext& context_;
  Device device_;
  std::function<std::byte*(std::uint64_t)> find_region_;

  std::mutex asking_;
  std::deque<Piece> asked_;

  std::mutex serving_;
  std::deque<Piece> accepted_;
  std::size_t answered_ = 0;  // of those
};

}  // namespace mullion::detail
