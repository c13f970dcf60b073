#include "lib/type_map.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/kernels/kernels.hpp"
#include "lib/system/cpu.hpp"

namespace mullion::detail {
namespace {

std::ptrdiff_t times(std::size_t count, std::ptrdiff_t stride = 1) {
  return static_cast<std::ptrdiff_t>(count * static_cast<std::size_t>(stride));
}

// The processor's own prefetching falls behind at the gaps between runs. The packed side is left alone: it is usually a
// slot, and asking for its lines early takes twice as long.
void copy_runs_with_prefetch(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                             std::size_t bytes, std::size_t count) {
  constexpr std::size_t lookahead = 2048;
  const bool is_packing = to_stride == times(bytes);
  for (std::size_t i = 0, ahead = lookahead / bytes + 1; i < count; ++i, ++ahead) {
    for (std::size_t line = 0; line < bytes && ahead < count; line += cache_line)
      __builtin_prefetch((is_packing ? from + times(ahead, from_stride) : to + times(ahead, to_stride)) + line);
    copy_bytes(to + times(i, to_stride), from + times(i, from_stride), bytes);
  }
}

void copy_runs(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
               std::size_t bytes, std::size_t count) {
  const auto each = [=](std::size_t length) {
    for (std::size_t i = 0; i < count; ++i) copy_bytes(to + times(i, to_stride), from + times(i, from_stride), length);
  };
  switch (bytes) {  // With a constant length, a run is one load and one store.
    case 1: return each(1);
    case 2: return each(2);
    case 4: return each(4);
    case 8: return each(8);
    case 16: return each(16);
    default: break;
  }
  const bool gains_by_prefetch = count > 1 && bytes >= 32 && bytes <= 16384;
  gains_by_prefetch ? copy_runs_with_prefetch(to, to_stride, from, from_stride, bytes, count) : each(bytes);
}

}  // namespace

void TypeMap::Builder::add(std::ptrdiff_t offset, std::size_t count, const TypeMap& map) {
  const std::size_t bytes = count * map.size_;
  if (bytes == 0) return;
  auto& [blocks, maps] = list_;
  const std::ptrdiff_t last = times(count - 1, map.extent_);
  const std::ptrdiff_t low = offset + map.low_ + std::min<std::ptrdiff_t>(last, 0);
  const std::ptrdiff_t high = offset + map.high_ + std::max<std::ptrdiff_t>(last, 0);
  whole_.low_ = blocks.empty() ? low : std::min(whole_.low_, low);
  whole_.high_ = blocks.empty() ? high : std::max(whole_.high_, high);
  whole_.size_ += bytes;

  // A block without gaps is kept as single bytes, so that it can join its neighbour.
  const TypeMap single_byte{1};
  const bool is_run = map.is_solid();
  if (is_run && !blocks.empty() && maps.back().is_solid() &&
      low == blocks.back().offset + times(blocks.back().end - list_.start_of(blocks.size() - 1))) {
    blocks.back().end = whole_.size_;
    return;
  }
  const TypeMap& kept = is_run ? single_byte : map;
  if (maps.size() != 1 || maps.front() != kept) {
    if (maps.size() == 1) maps.resize(blocks.size(), TypeMap{maps.front()});
    maps.push_back(kept);
  }
  blocks.push_back({is_run ? low : offset, whole_.size_});
}

TypeMap TypeMap::Builder::finish(std::ptrdiff_t extent) && {
  whole_.extent_ = extent;
  if (list_.blocks.size() == 1 && (list_.maps.front().is_solid() || list_.maps.front().size_ == whole_.size_)) {
    whole_.list_ = list_.maps.front().list_;
    whole_.offset_ = list_.blocks.front().offset + list_.maps.front().offset_;
  } else if (!list_.blocks.empty()) {
    whole_.list_ = std::make_shared<const List>(std::move(list_));
  }
  return std::move(whole_);
}

std::optional<TypeMap::Row> TypeMap::as_row(std::size_t count) const {
  if (!list_) return Row{offset_, size_, count, extent_};
  const TypeMap& inner = list_->maps.front();
  if (count != 1 || list_->blocks.size() != 1 || inner.list_) return std::nullopt;
  return Row{offset_ + list_->blocks.front().offset + inner.offset_, inner.size_, size_ / inner.size_, inner.extent_};
}

std::size_t TypeMap::first_run() const {
  if (!list_) return size_;
  return list_->maps.front().is_solid() ? list_->blocks.front().end : list_->maps.front().first_run();
}

TypeMap TypeMap::with_extent(std::ptrdiff_t extent) const {
  TypeMap map = *this;
  map.extent_ = extent;
  return map;
}

TypeMap TypeMap::keeping_gaps() const {
  TypeMap map = *this;
  map.keeps_gaps_ = true;
  return map;
}

TypeMap TypeMap::repeated(std::size_t count, std::ptrdiff_t offset, std::ptrdiff_t extent) const {
  if (!list_ && offset_ == 0 && offset == 0 && (count == 1 || is_solid()))
    return TypeMap{count * size_}.with_extent(extent);  // without taking memory
  Builder builder{1};
  builder.add(offset, count, *this);
  return std::move(builder).finish(extent);
}

template <class Visit>
void TypeMap::walk(std::ptrdiff_t origin, std::size_t position, std::size_t bytes, Visit& visit) const {
  origin += offset_;
  if (is_solid()) return visit(Row{origin + times(position), bytes});
  if (position >= size_) {
    origin += times(position / size_, extent_);
    position %= size_;
  }
  if (!list_) {
    if (position > 0) {
      const std::size_t head = std::min(bytes, size_ - position);
      visit(Row{origin + times(position), head});
      origin += extent_;
      bytes -= head;
    }
    const std::size_t whole = bytes / size_;
    if (whole > 0) visit(Row{origin, size_, whole, extent_});
    if (bytes > whole * size_) visit(Row{origin + times(whole, extent_), bytes - whole * size_});
    return;
  }

  const std::span blocks{list_->blocks};
  auto i = static_cast<std::size_t>(std::ranges::upper_bound(blocks, position, {}, &Block::end) - blocks.begin());
  for (std::size_t skipped = position - list_->start_of(i); bytes > 0; skipped = 0) {
    const auto [offset, end] = blocks[i];
    const std::size_t length = std::min(bytes, end - position);
    const TypeMap& map = list_->map_of(i);
    map.is_solid() ? visit(Row{origin + offset + times(skipped), length})
                   : map.walk(origin + offset, skipped, length, visit);
    bytes -= length;
    position = end;
    if (++i < blocks.size()) continue;
    i = position = 0;
    origin += extent_;
  }
}

// Calls `visit(row, the place of its first run, the distance between its runs' places)`.
template <class Visit>
void TypeMap::for_each_row(std::size_t position, std::size_t bytes, Visit visit) const {
  if (bytes == 0) return;
  if (keeps_gaps_) {
    const auto extent = static_cast<std::size_t>(extent_);
    auto spread = [&](Row row) { visit(row, static_cast<std::size_t>(row.offset) - position, row.stride); };
    return walk(0, position / extent * size_, bytes / extent * size_, spread);
  }
  auto close_up = [visit, place = std::size_t{0}](Row row) mutable {
    visit(row, std::exchange(place, place + row.count * row.bytes), times(row.bytes));
  };
  walk(0, position, bytes, close_up);
}

[[gnu::flatten]] void TypeMap::pack(const void* origin, std::size_t position, std::span<std::byte> to) const {
  for_each_row(position, to.size(), [=](Row row, std::size_t place, std::ptrdiff_t step) {
    copy_runs(&to[place], step, displaced(origin, row.offset), row.stride, row.bytes, row.count);
  });
}

[[gnu::flatten]] void TypeMap::unpack(void* origin, std::size_t position, std::span<const std::byte> from) const {
  for_each_row(position, from.size(), [=](Row row, std::size_t place, std::ptrdiff_t step) {
    copy_runs(displaced(origin, row.offset), row.stride, &from[place], step, row.bytes, row.count);
  });
}

void TypeMap::for_each_run(std::size_t position, std::size_t bytes, const std::function<void(Run)>& visit) const {
  for_each_row(position, bytes, [&](Row row, std::size_t place, std::ptrdiff_t step) {
    for (std::size_t i = 0; i < row.count; ++i)
      visit({row.offset + times(i, row.stride), place + i * static_cast<std::size_t>(step), row.bytes});
  });
}

std::span<std::byte> TypeMap::Elements::reach() const {
  if (count == 0 || map->size_ == 0) return {};
  const std::ptrdiff_t last = times(count - 1, map->extent_);
  return {displaced(origin, map->low_ + std::min<std::ptrdiff_t>(last, 0)),
          static_cast<std::size_t>(map->high_ - map->low_ + std::abs(last))};
}

bool TypeMap::may_overlap(Elements a, Elements b) {
  constexpr std::size_t bytes_copied_in_a_step = 32;
  std::ptrdiff_t steps_left = 64 + times(a.count * a.map->size_ / bytes_copied_in_a_step);
  return meet(a, b, steps_left);
}

// Takes the wider of the two apart, until the pieces lie apart or have no gaps.
bool TypeMap::meet(Elements a, Elements b, std::ptrdiff_t& steps_left) {
  if (--steps_left < 0) return true;
  if (!overlap(a.reach(), b.reach())) return false;
  const auto is_run = [](Elements some) { return some.map->is_solid() || (some.count == 1 && !some.map->list_); };
  if (is_run(a) && is_run(b)) return true;
  if (a.count > 1 && b.count > 1 && a.map->extent_ == b.map->extent_) {
    // Whether two elements meet then depends only on the difference of their numbers.
    return meet({a.map, a.origin, 1}, b, steps_left) || meet(a, {b.map, b.origin, 1}, steps_left);
  }
  if (is_run(a) || (!is_run(b) && b.reach().size() > a.reach().size())) std::swap(a, b);
  if (const std::size_t half = a.count / 2; half > 0) {
    return meet({a.map, a.origin, half}, b, steps_left) ||
           meet({a.map, displaced(a.origin, times(half, a.map->extent_)), a.count - half}, b, steps_left);
  }
  const List& list = *a.map->list_;
  for (std::size_t i = 0; i < list.blocks.size(); ++i) {
    const auto [offset, end] = list.blocks[i];
    const TypeMap& map = list.map_of(i);
    if (meet({&map, displaced(a.origin, a.map->offset_ + offset), (end - list.start_of(i)) / map.size_}, b, steps_left))
      return true;
  }
  return false;
}

}  // namespace mullion::detail
