#include "coll/schedule/knomial_pattern.hpp"

namespace mullion::detail {
namespace {

int extras_among(int size, int radix) {
  int top_stride = 1;
  while (top_stride <= size / radix) top_stride *= radix;
  return size % top_stride;
}

}  // namespace

KnomialPattern::KnomialPattern(int rank, int size, int root, int radix)
    : size_(size), root_(root), extras_(extras_among(size, radix)) {
  const int position = (rank - root + size) % size;
  member_ = position < 2 * extras_ ? position / 2 : position - extras_;
  is_extra_ = position != position_of(member_);
  for (int stride = 1; stride < members(); stride *= levels_.back().width) {
    levels_.push_back({stride, std::min(radix, members() / stride)});
  }
}

Blocks KnomialPattern::below(Level level, int member, const Blocks& all) const {
  const auto start = [&](int first) { return all.begin() + (std::ssize(all) == size_ ? position_of(first) : first); };
  const int first = member - member % level.stride;
  return {start(first), start(first + level.stride)};
}

}  // namespace mullion::detail
