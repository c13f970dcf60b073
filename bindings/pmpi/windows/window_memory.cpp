#include "bindings/pmpi/windows/window_memory.hpp"

#include <algorithm>
#include <charconv>

#include "bindings/pmpi/take.hpp"
#include "rma/epochs/epochs.hpp"

namespace mullion::detail {
namespace {

std::string hint_in(MPI_Info info, const char* key) {
  std::array<char, 32> value{};
  int is_there = 0;
  if (info != MPI_INFO_NULL) PMPI_Info_get(info, key, value.size() - 1, value.data(), &is_there);
  return value.data();
}

// A heap refuses more than a page.
std::size_t alignment_for(std::size_t bytes, MPI_Info info) {
  const std::string hint = hint_in(info, "mpi_minimum_memory_alignment");
  std::size_t asked = 1;
  std::from_chars(hint.data(), hint.data() + hint.size(), asked);
  return std::max(std::bit_floor(asked), bytes >= page_size() ? page_size() : 1);
}

// Whoever touches a page first places it, as in MPI's own.
RegionView make_region(const Team& world, std::size_t bytes, MPI_Info info) {
  return allocate_one_sided(world, bytes, {1, alignment_for(bytes, info)}, Pages::untouched);
}

template <class Record>
std::vector<Record> records_of_all(Teams& teams, CommunicatorState& communicator, const Record& own) {
  std::vector<Record> all(at(communicator.size));
  const EndOfCall end_of_call{teams, communicator};
  const Call call{{sizeof own, 0, Action::collective, Collective::allgather},
                  bytes_in(own).data(),
                  reinterpret_cast<std::byte*>(all.data())};
  run_on(teams.team_for(communicator, Collective::allgather),
         [&](Engine& engine) { engine.run<Collective::allgather>(call); });
  return all;
}

// What a rank tells the others of its part.
struct PartOffer {
  Verdict verdict = Verdict::handled;
  bool may_lie_apart = true;
  std::size_t bytes = 0;
  std::size_t unit = 1;
  RegionKey key{};
  RegionKey for_epochs{};  // rank 0's
};

template <class Action>
Verdict unless_scarce(Action action) {
  try {
    return action();
  } catch (const std::exception&) {  // MPI may still have room.
    return Verdict::no_room;
  }
}

Verdict worst_of(const std::vector<PartOffer>& offers) {
  return std::ranges::max(offers, {}, &PartOffer::verdict).verdict;
}

}  // namespace

PartExchange::PartExchange(const WindowRequest& request)
    : own_{nullptr, static_cast<std::size_t>(request.bytes), static_cast<std::size_t>(request.unit)},
      parts_(at(ranks_in(request.communicator)), {nullptr, SIZE_MAX, 1}) {
  if (request.flavor == Flavor::dynamic) return;
  check_mpi(PMPI_Iallgather(&own_, sizeof own_, MPI_BYTE, parts_.data(), sizeof own_, MPI_BYTE, request.communicator,
                            request_.out()),
            "MPI_Iallgather");
}

std::vector<WindowPart> PartExchange::result() {
  wait_out([&] { return request_.test(); });
  return std::move(parts_);
}

void* Allocations::allocate(MPI_Aint bytes, MPI_Info info) noexcept {
  try {
    if (bytes <= 0) return nullptr;
    RegionView region = make_region(world_, static_cast<std::size_t>(bytes), info);
    std::byte* const address = local_bytes(region).data();
    const std::lock_guard lock{mutex_};
    regions_.emplace(reinterpret_cast<std::uintptr_t>(address), std::move(region));
    return address;
  } catch (const std::exception&) {  // MPI may still have room.
    return nullptr;
  }
}

bool Allocations::free(void* address) {
  const std::lock_guard lock{mutex_};
  return regions_.erase(reinterpret_cast<std::uintptr_t>(address)) > 0;
}

std::optional<RegionView> Allocations::around(std::span<std::byte> memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::lock_guard lock{mutex_};
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return std::nullopt;
  const auto& [start, region] = *std::prev(next);
  const std::size_t bytes = local_bytes(region).size();
  if (address - start > bytes || memory.size() > bytes - (address - start)) return std::nullopt;
  return narrow(region, address - start, memory.size(), 1);
}

// The parts of a shared window follow one another, and so are one region of rank 0's.
std::variant<WindowMemory, Verdict> WindowMemory::agree_on(Teams& teams, CommunicatorState& communicator,
                                                           const WindowRequest& request, Allocations& allocations,
                                                           bool is_ready) {
  const Team& world = teams.world_handle();
  const int rank = communicator.rank;
  const bool is_good = request.bytes >= 0 && request.unit > 0;
  PartOffer own{!is_good   ? Verdict::refused
                : is_ready ? Verdict::handled
                           : Verdict::no_room,
                true, static_cast<std::size_t>(request.bytes), static_cast<std::size_t>(request.unit)};
  std::size_t bytes_to_allocate = own.bytes;
  bool is_joined = false;
  if (request.flavor == Flavor::shared) {
    own.may_lie_apart = hint_in(request.info, "alloc_shared_noncontig") == "true";
    const std::vector<PartOffer> wishes = records_of_all(teams, communicator, own);
    if (worst_of(wishes) != Verdict::handled) return worst_of(wishes);
    is_joined = !std::ranges::all_of(wishes, &PartOffer::may_lie_apart);
    std::size_t total = 0;
    for (const PartOffer& wish : wishes) total = std::min(total + wish.bytes, 2 * largest_size);
    if (is_joined) bytes_to_allocate = rank == 0 ? total : 0;
  }

  WindowMemory memory;
  std::byte* own_base = nullptr;
  const auto offer = [&] {
    std::optional<RegionView> part;
    if (bytes_to_allocate > 0) {
      part = request.flavor == Flavor::create ? allocations.around({static_cast<std::byte*>(request.base), own.bytes})
                                              : make_region(world, bytes_to_allocate, request.info);
      if (!part) return Verdict::window_memory;
      std::tie(own.key, own_base, memory.own) =
          std::tuple{key_of(*part, DType::byte, 1), local_bytes(*part).data(), part->region};
    }
    if (rank > 0) return Verdict::handled;
    part = allocate_one_sided(world, Epochs::shared_bytes(communicator.size), {1, flag_spacing}, Pages::untouched);
    std::tie(own.for_epochs, memory.for_epochs, memory.of_epochs) =
        std::tuple{key_of(*part, DType::byte, 1), local_bytes(*part).data(), part->region};
    return Verdict::handled;
  };
  if (own.verdict == Verdict::handled) own.verdict = unless_scarce(offer);
  const std::vector<PartOffer> offers = records_of_all(teams, communicator, own);
  if (worst_of(offers) != Verdict::handled) return worst_of(offers);

  const auto open = [&](const RegionKey& key, std::shared_ptr<RegionBase>& holder) {
    const detail::Part part = open_key(world, key, DType::byte, {1, 1});
    holder = part.region;
    return part.address;
  };
  const Verdict opened = unless_scarce([&] {
    if (rank > 0) memory.for_epochs = open(offers.front().for_epochs, memory.of_epochs);
    const bool is_all_empty = std::ranges::all_of(offers, [](const PartOffer& each) { return each.bytes == 0; });
    for (int peer = 0; const PartOffer& each : offers) {
      std::byte* base = nullptr;
      if (is_joined && peer > 0) {
        base = memory.parts.back().base + memory.parts.back().bytes;
      } else if (is_joined ? !is_all_empty : each.bytes > 0) {
        base = peer == rank ? own_base : open(each.key, memory.of_peers.emplace_back());
      }
      memory.parts.push_back({base, each.bytes, each.unit});
      ++peer;
    }
    return Verdict::handled;
  });
  const Verdict verdict = std::ranges::max(records_of_all(teams, communicator, opened));
  if (verdict != Verdict::handled) return verdict;
  return memory;
}

}  // namespace mullion::detail
