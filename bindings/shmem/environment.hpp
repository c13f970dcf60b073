#pragma once

#include <cstddef>

namespace mullion::detail::shmem {

/// The specification's variables, each under SHMEM_ or the deprecated SMA_.
struct Environment {
  /// An Error if the size is bad.
  static Environment read();

  /// What the first three ask for.
  void print(std::size_t heap_capacity) const;

  bool version;
  bool info;
  bool debug;
  std::size_t symmetric_size;
};

}  // namespace mullion::detail::shmem
