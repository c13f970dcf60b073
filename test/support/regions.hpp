#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "test/support/support.hpp"

namespace mullion::test {

inline int right() { return (world().rank() + 1) % world().size(); }
inline int left() { return (world().rank() + world().size() - 1) % world().size(); }

enum class Memory : std::uint8_t { shared, one_sided, exposed };

/// Zeroed elements on every rank, in any kind of region, and a remote for each rank's.
template <class T>
class Spread {
 public:
  Spread(Memory memory, std::size_t count, const Team& team = world()) {
    if (memory == Memory::one_sided) {
      const OneSidedRegion<T> own{team, count};
      region_ = own;
      for (const RegionKey& key : allgather(team, own.key())) remotes_.emplace_back(team, key);
      barrier(team);
      return;
    }
    owned_.resize(memory == Memory::exposed ? count : 0);
    shared_ = memory == Memory::exposed ? expose(team, owned_) : SharedRegion<T>{team, count};
    region_ = shared_;
    for (int rank = 0; rank < team.size(); ++rank) remotes_.push_back(region_.on(rank));
  }
  Spread(const Spread&) = delete;
  Spread& operator=(const Spread&) = delete;
  ~Spread() {
    if (!owned_.empty()) shared_.close();
  }

  const Region<T>* operator->() const { return &region_; }
  const Remote<T>& operator[](int rank) const { return remotes_[static_cast<std::size_t>(rank)]; }

 private:
  std::vector<T> owned_;
  SharedRegion<T> shared_;
  Region<T> region_;
  std::vector<Remote<T>> remotes_;
};

/// A fixture for what holds on every kind of region.
class OnAnyMemory : public testing::TestWithParam<Memory> {};

inline const auto any_memory = testing::Values(Memory::shared, Memory::one_sided, Memory::exposed);

inline std::string name_of_memory(const testing::TestParamInfo<Memory>& info) {
  return info.param == Memory::shared ? "shared" : info.param == Memory::one_sided ? "one_sided" : "exposed";
}

}  // namespace mullion::test
