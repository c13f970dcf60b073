#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/kernels/kernels.hpp"
#include "lib/type_map.hpp"

// Puts, gets and accumulates by loads and stores, between buffers with any type maps.
namespace mullion::detail {

/// Copies between ranges that may overlap. A word is stored once, since its reader may change it as soon as it sees it.
inline void move_for_peer(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == sizeof(std::uint64_t)) return void(std::memmove(to, from, sizeof(std::uint64_t)));
  if (bytes == sizeof(std::uint32_t)) return void(std::memmove(to, from, sizeof(std::uint32_t)));
  overlap({to, bytes}, {from, bytes}) ? void(std::memmove(to, from, bytes)) : copy_bytes(to, from, bytes);
}

/// A buffer by its packed form.
struct TypedBytes {
  /// What is copied through the stack at a time.
  using Piece = std::array<std::byte, 8192>;

  /// Part of the packed form: in place if there is no map, and else a copy in `room`.
  [[nodiscard]] std::byte* read(std::size_t position, std::size_t length, Piece& room) const {
    if (map == nullptr) return origin + position;
    map->pack(origin, position, {room.data(), length});
    return room.data();
  }

  void write(std::size_t position, std::span<const std::byte> from) const {
    map == nullptr ? move_for_peer(origin + position, from.data(), from.size()) : map->unpack(origin, position, from);
  }

  std::byte* origin = nullptr;
  std::size_t bytes = 0;
  const TypeMap* map = nullptr;  ///< null if it has no gaps
};

/// Copies all of `from` to the start of `to`.
[[gnu::noinline]] inline void copy_by_maps(const TypedBytes& to, const TypedBytes& from) {
  if (from.map == nullptr) return to.write(0, {from.origin, from.bytes});
  if (to.map == nullptr) return from.map->pack(from.origin, 0, {to.origin, from.bytes});
  TypedBytes::Piece room;
  for (std::size_t done = 0; done < from.bytes; done += room.size()) {
    const std::size_t length = std::min(room.size(), from.bytes - done);
    to.write(done, {from.read(done, length, room), length});
  }
}

inline void copy_typed(const TypedBytes& to, const TypedBytes& from) {
  from.map == nullptr&& to.map == nullptr ? move_for_peer(to.origin, from.origin, from.bytes) : copy_by_maps(to, from);
}

/// Adds `operands`, which are as many, to a target that is one row of runs no longer than a piece. `guard()` is as
/// below.
void add_to_row(std::byte* origin, const TypeMap::Row& row, const TypedBytes& operands, RowSumKernel add, auto guard) {
  TypedBytes::Piece room;
  const std::size_t most_runs = operands.bytes <= sizeof room ? row.count : sizeof room / row.bytes;
  for (std::size_t done = 0; done < row.count; done += most_runs) {
    const std::size_t runs = std::min(most_runs, row.count - done);
    const std::byte* const given = operands.read(done * row.bytes, runs * row.bytes, room);
    const auto held = guard();
    add(displaced(origin, row.offset + static_cast<std::ptrdiff_t>(done) * row.stride), row.stride, given, row.bytes,
        runs);
  }
}

/// What changes packed elements by as many operands.
template <class C>
concept Combiner = requires(const C& combiner, std::byte* elements, const std::byte* operands, std::size_t bytes) {
  combiner.apply(elements, operands, bytes);
  { combiner.element_bytes() } -> std::same_as<std::size_t>;
  { combiner.has_padding() } -> std::same_as<bool>;
};

/// Combines all of `operands` into the start of `target`. Before that `results` gets all that was there, unless it is
/// empty. `guard()` locks the target for a piece at a time, so that a large call holds up nobody for long.
void accumulate_typed(const TypedBytes& target, const TypedBytes& operands, const TypedBytes& results,
                      const Combiner auto& combiner, auto guard) {
  constexpr std::size_t shortest_run_in_place = 256;
  const bool goes_by_runs =
      target.map != nullptr && !combiner.has_padding() && target.map->first_run() >= shortest_run_in_place;
  const std::size_t fetched = results.bytes > 0 ? target.bytes : 0;
  const std::size_t end = std::max(fetched, operands.bytes);
  TypedBytes::Piece for_target;
  TypedBytes::Piece for_operands;
  const std::size_t step =
      end <= for_target.size() ? end : for_target.size() - for_target.size() % combiner.element_bytes();
  for (std::size_t done = 0; done < end; done += step) {
    const std::size_t length = std::min(step, end - done);
    const std::size_t combined = std::min(length, operands.bytes - std::min(operands.bytes, done));
    const std::byte* const given = combined > 0 ? operands.read(done, combined, for_operands) : nullptr;
    const auto held = guard();
    std::byte* const old = fetched > 0 || !goes_by_runs ? target.read(done, length, for_target) : nullptr;
    if (fetched > 0) results.write(done, {old, length});
    if (combined == 0) continue;
    if (goes_by_runs) {
      const auto combine = [&](TypeMap::Run run) {
        combiner.apply(displaced(target.origin, run.offset), given + run.place, run.bytes);
      };
      target.map->for_each_run(done, combined, std::cref(combine));
      continue;
    }
    combiner.apply(old, given, combined);
    if (target.map != nullptr) target.write(done, {old, combined});
  }
}

}  // namespace mullion::detail
