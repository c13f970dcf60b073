#include "lib/system/arena.hpp"

#include <algorithm>
#include <utility>

#include "lib/system/cpu.hpp"
#include "lib/system/pages.hpp"

namespace mullion::detail {

Arena::Arena(std::span<std::byte> memory, Pinning pinning)
    : memory_(memory), pinning_(pinning), gaps_(memory.size()), used_(release_pages(memory) ? 0 : memory.size()) {}

std::size_t Arena::footprint(std::size_t bytes) { return round_up(std::max<std::size_t>(bytes, 1), flag_spacing); }

std::optional<std::size_t> Arena::take(std::size_t bytes, std::size_t alignment) {
  return gaps_.take(footprint(bytes), alignment);
}

bool Arena::zero(std::size_t offset, std::size_t bytes, Pages pages) {
  const std::size_t used = std::exchange(used_, std::max(used_, offset + bytes));
  const std::span<std::byte> part = memory_.subspan(offset, bytes);
  if (bytes >= large && bytes > free_memory()) return false;  // or else the kernel would kill some process
  if (pages == Pages::touched) return reserve_zeroed(part);

  const std::span<std::byte> stale = part.first(std::clamp(used, offset, offset + bytes) - offset);
  constexpr std::size_t most_not_worth_a_system_call = std::size_t{16} << 10U;
  if (stale.size() <= most_not_worth_a_system_call) return std::ranges::fill(stale, std::byte{0}), true;
  const std::span<std::byte> inner = whole_pages(stale);
  if (inner.empty() || pinning_ != Pinning::none || !release_pages(inner)) return reserve_zeroed(stale);
  return reserve_zeroed({stale.data(), inner.data()}) && reserve_zeroed({inner.end(), stale.end()});
}

void Arena::give_back(std::size_t offset, std::size_t bytes) {
  gaps_.give_back(offset, footprint(bytes));
  if (bytes >= large && pinning_ == Pinning::none) release_pages(whole_pages(memory_.subspan(offset, bytes)));
}

}  // namespace mullion::detail
