#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lib/shape.hpp"
#include "lib/system/file.hpp"

namespace mullion::detail {

/// Where one rank runs, as plain bytes.
struct ProcessInfo {
  /// This process's. `machine` is any number that all ranks of a machine share, and no others.
  static ProcessInfo own(int world_rank, int machine);

  int world_rank = 0;
  int machine = 0;
  pid_t process = 0;
  std::uint64_t process_namespace = 0;
  std::uint64_t shared_memory = 0;  ///< which /dev/shm it sees
  std::array<char, 40> host{};
  Locality locality{};
  File::Address inbox{};
};

/// What a team and its ranks are called outside it, so that a message can say where to look.
class Directory {
 public:
  /// It knows nobody.
  Directory() = default;

  /// As `rank` sees it. `name` may be empty.
  Directory(std::string name, const Shape& shape, std::span<const ProcessInfo> process_infos, int rank);

  /// That of a team of some of these ranks.
  [[nodiscard]] Directory subset(std::span<const int> ranks) const;

  void rename(std::string name) { name_ = std::move(name); }

  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  [[nodiscard]] int node_of(int rank) const { return entries_[at(rank)].node; }
  [[nodiscard]] pid_t process_of(int rank) const { return entries_[at(rank)].process; }
  [[nodiscard]] const std::string& host_of(int node) const { return (*hosts_)[at(node)]; }

  /// Whether all ranks run on one machine, which MULLION_RANKS_PER_NODE may treat as several nodes.
  [[nodiscard]] bool is_one_machine() const {
    return std::ranges::all_of(entries_, [&](const Entry& entry) { return entry.machine == entries_[0].machine; });
  }

  /// "team "rows" of 4 ranks"
  [[nodiscard]] std::string team() const;

  /// "process 1234 on host7, rank 12 of MPI_COMM_WORLD"
  [[nodiscard]] std::string describe(int rank) const;

  /// A rank on this machine whose process has ended.
  [[nodiscard]] std::optional<int> find_dead() const;

 private:
  struct Entry {
    int world_rank;
    int node;
    int machine;
    pid_t process;
    bool is_visible;  // its process, from this one
  };

  std::string name_;
  std::vector<Entry> entries_;
  std::shared_ptr<const std::vector<std::string>> hosts_;  // by node
};

}  // namespace mullion::detail
