#pragma once

#include <mullion/detail/region.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

#include "bindings/pmpi/teams.hpp"
#include "bindings/pmpi/windows/part.hpp"

// The memory of the drop-in's windows, which lies in one-sided regions of the world's team.
namespace mullion::detail {

/// What MPI_Alloc_mem has given out. Any thread may call it.
class Allocations {
 public:
  explicit Allocations(const Team& world) : world_(world) {}

  /// Null if MPI must serve the call.
  void* allocate(MPI_Aint bytes, MPI_Info info) noexcept;

  /// False if it is not one of these.
  bool free(void* address);

  /// The piece of one that is `memory`, if any is.
  std::optional<RegionView> around(std::span<std::byte> memory);

 private:
  const Team& world_;
  std::mutex mutex_;
  std::map<std::uintptr_t, RegionView> regions_;  // by address
};

enum class Flavor : std::uint8_t { allocate, shared, create, dynamic };

/// A rank's arguments to a window's constructor.
struct WindowRequest {
  Flavor flavor;
  void* base;  ///< of the program's memory
  MPI_Aint bytes;
  MPI_Aint unit;
  MPI_Info info;
  MPI_Comm communicator;
};

/// Tells all ranks the size and the unit of each part of a window, while MPI makes it. That hides most of the time.
class PartExchange {
 public:
  /// Collective. The parts of a dynamic window have no end.
  explicit PartExchange(const WindowRequest& request);
  PartExchange(const PartExchange&) = delete;
  PartExchange& operator=(const PartExchange&) = delete;
  ~PartExchange() { request_.finish(); }

  /// By rank.
  std::vector<WindowPart> result();

 private:
  WindowPart own_;
  std::vector<WindowPart> parts_;
  MpiRequest request_;
};

/// Every rank's part of a window on one node, as this process maps it.
struct WindowMemory {
  /// Collective. The verdict is the same on all ranks. `is_ready` says whether this one has all else that it needs.
  static std::variant<WindowMemory, Verdict> agree_on(Teams& teams, CommunicatorState& communicator,
                                                      const WindowRequest& request, Allocations& allocations,
                                                      bool is_ready);

  std::vector<WindowPart> parts;
  std::byte* for_epochs = nullptr;

  // The regions that it holds.
  std::shared_ptr<RegionBase> own;
  std::shared_ptr<RegionBase> of_epochs;
  std::vector<std::shared_ptr<RegionBase>> of_peers;
};

}  // namespace mullion::detail
