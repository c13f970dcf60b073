#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

namespace differential {

// SplitMix64. The standard library's distributions are avoided, since a seed must give the same program everywhere.
// For the same reason, no expression may draw twice where the compiler chooses the order.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  // A new stream. However much is drawn from it, this one advances by one draw.
  Random fork() { return Random(bits()); }

  // A new stream for each key. This one does not advance, so any rank can work out what another rank draws.
  Random at(int key) const { return Random(Random(state_ ^ (static_cast<std::uint64_t>(key) << 32)).bits()); }

  int below(int limit) { return static_cast<int>(bits() % static_cast<std::uint64_t>(limit)); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class Range>
  auto& pick(Range& range) {
    return range[bits() % std::size(range)];
  }

  int divisor_of(int number) {
    int divisor = between(1, number);
    while (number % divisor != 0) --divisor;
    return divisor;
  }

  // The numbers from 0 to size - 1, shuffled.
  std::vector<int> permutation(int size) {
    std::vector<int> order(static_cast<std::size_t>(size));
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t left = order.size(); left > 1; --left) std::swap(order[left - 1], order[bits() % left]);
    return order;
  }

  std::vector<std::byte> bytes(std::size_t size) {
    std::vector<std::uint64_t> words(size / 8 + 1);
    for (std::uint64_t& word : words) word = bits();
    const auto* first = reinterpret_cast<const std::byte*>(words.data());
    return {first, first + size};
  }

 private:
  std::uint64_t state_;
};

}  // namespace differential
