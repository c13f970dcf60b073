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
/// on. The others are extra ranks, as UCC calls them. Each has the rank before it as its proxy.
class KnomialPattern {
 public:
  /// A group has `width` members, `stride` apart.
  struct Level {
    int stride;
    int width;
  };

  KnomialPattern(int rank, int size, int root, int radix);

  [[nodiscard]] int members() const { return size_ - extras_; }

  /// This rank's number as a member, or its proxy's.
  [[nodiscard]] int member() const { return member_; }

  /// This rank's proxy, if it is an extra rank.
  [[nodiscard]] std::optional<int> proxy() const { return is_extra_ ? std::optional{rank_of(member_)} : std::nullopt; }

  /// This member's extra rank, if it has one.
  [[nodiscard]] std::optional<int> extra() const {
    return member_ < extras_ ? std::optional{(rank_of(member_) + 1) % size_} : std::nullopt;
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
  [[nodiscard]] int position_of(int member) const { return member + std::min(member, extras_); }

  int size_;
  int root_;
  int extras_;
  int member_;
  bool is_extra_;
  std::vector<Level> levels_;
};

}  // namespace mullion::detail
