#pragma once

#include <mullion/detail/collective.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mullion::detail {

/// How many blocks a buffer holds.
enum class Extent : std::uint8_t { none, one, all, one_at_root, all_at_root };

/// The facts about a collective from which argument checks, schedules, the checker and the drop-in follow.
struct CollectiveTraits {
  std::string_view name;
  std::string_view mpi_name;  ///< without "MPI_"
  Extent input;
  Extent output;
  bool rooted;
  bool reduces;
};

inline constexpr std::array<CollectiveTraits, 9> collective_traits{{
    {"barrier", "Barrier", Extent::none, Extent::none, false, false},
    {"broadcast", "Bcast", Extent::one_at_root, Extent::one, true, false},
    {"reduce", "Reduce", Extent::one, Extent::one_at_root, true, true},
    {"allreduce", "Allreduce", Extent::one, Extent::one, false, true},
    {"reduce_scatter", "Reduce_scatter_block", Extent::all, Extent::one, false, true},
    {"allgather", "Allgather", Extent::one, Extent::all, false, false},
    {"alltoall", "Alltoall", Extent::all, Extent::all, false, false},
    {"gather", "Gather", Extent::one, Extent::all_at_root, true, false},
    {"scatter", "Scatter", Extent::all_at_root, Extent::one, true, false},
}};

constexpr std::size_t index_of(Collective collective) { return static_cast<std::size_t>(collective); }
constexpr const CollectiveTraits& traits_of(Collective collective) { return collective_traits[index_of(collective)]; }
constexpr std::string_view to_string(Collective collective) { return traits_of(collective).name; }

constexpr std::size_t blocks_in(Extent extent, int ranks, bool is_root) {
  switch (extent) {
    case Extent::none: return 0;
    case Extent::one: return 1;
    case Extent::all: return static_cast<std::size_t>(ranks);
    case Extent::one_at_root: return is_root ? 1 : 0;
    case Extent::all_at_root: return is_root ? static_cast<std::size_t>(ranks) : 0;
  }
  return 0;
}

}  // namespace mullion::detail
