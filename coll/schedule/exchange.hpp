#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "coll/schedule/step.hpp"

namespace mullion::detail {

/// Who trades with whom in recursive multiplying: groups of `radix` ranks, then groups of such groups. No data moves
/// here.
///
/// Only the most ranks that make whole groups at every level take part. They are its members, numbered from the root
/// on. Each of the other ranks is the guest of the rank before it.
class Exchange {
 public:
  /// A group has `width` members, `stride` apart.
  struct Level {
    int stride;
    int width;
  };

  Exchange(int rank, int size, int root, int radix);

  [[nodiscard]] int members() const { return size_ - guests_; }

  /// This rank's number as a member, or its host's.
  [[nodiscard]] int member() const { return member_; }

  /// The rank whose guest this one is, if it is one.
  [[nodiscard]] std::optional<int> host() const { return is_guest_ ? std::optional{rank_of(member_)} : std::nullopt; }

  /// This member's guest, if it has one.
  [[nodiscard]] std::optional<int> guest() const {
    return member_ < guests_ ? std::optional{(rank_of(member_) + 1) % size_} : std::nullopt;
  }

  /// By growing stride.
  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }

  /// This member's place in its group.
  [[nodiscard]] int place(Level level) const { return member_ / level.stride % level.width; }

  /// The member at that place of the group, counted around it.
  [[nodiscard]] int at_place(Level level, int other) const {
    return member_ + (other % level.width - place(level)) * level.stride;
  }

  [[nodiscard]] int rank_of(int member) const { return (position_of(member) + root_) % size_; }

  /// The blocks of all members that `member` meets below this level. `all` has one for each member, or for each rank.
  [[nodiscard]] Blocks below(Level level, int member, const Blocks& all) const;

 private:
  [[nodiscard]] int position_of(int member) const { return member + std::min(member, guests_); }

  int size_;
  int root_;
  int guests_;
  int member_;
  bool is_guest_;
  std::vector<Level> levels_;
};

}  // namespace mullion::detail
