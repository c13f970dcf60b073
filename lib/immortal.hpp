#pragma once

namespace mullion::detail {

/// A static that is never destroyed, because a program may call MPI_Finalize from a static destructor of its own.
template <class T>
union Immortal {
  Immortal() : value() {}
  Immortal(const Immortal&) = delete;
  Immortal& operator=(const Immortal&) = delete;
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted

  T value;
};

}  // namespace mullion::detail
