#pragma once

#include <mullion/section.hpp>

#include <algorithm>
#include <span>
#include <utility>

#include "lib/type_map.hpp"
#include "rma/mpi/window.hpp"

// How a window's calls describe their data to MPI.
namespace mullion::detail {

/// MPI counts in int.
inline constexpr std::size_t most_bytes_in_a_call = std::size_t{1} << 30U;

/// With more, Open MPI 4's pt2pt component crashes the target of a fetch, and MPICH 5 over InfiniBand is reported to
/// abort because the datatype outgrows a message's header.
inline constexpr std::size_t most_indices_in_a_call = 128;

/// Calls `piece(how many came before, how many now)` until `total` are done.
template <class Piece>
void in_pieces(std::size_t total, std::size_t most, const Piece& piece) {
  for (std::size_t done = 0; done < total; done += most) piece(done, static_cast<int>(std::min(most, total - done)));
}

inline MPI_Aint displacement(Target target) { return static_cast<MPI_Aint>(target.offset); }

/// The predefined type of one that has atomics.
MPI_Datatype predefined(DType type);

/// A derived datatype. It may be dropped as soon as the call that uses it has returned.
class Datatype {
 public:
  Datatype() = default;
  Datatype(Datatype&& other) noexcept : handle_(std::exchange(other.handle_, MPI_DATATYPE_NULL)) {}
  Datatype& operator=(Datatype&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Datatype();

  /// The bytes of a section, from its first element on.
  static Datatype of_section(const Section& section, std::size_t element_size);

  /// One element of `other`, which stays usable when that is freed. Unlike MPI_Type_dup, this runs no callback.
  static Datatype holding(MPI_Datatype other);

  /// The first `bytes` of the packed form of a buffer with this map.
  static Datatype of_bytes_in(const TypeMap& map, std::size_t bytes);

  /// Those bytes. An offset may have wrapped around, and then counts as negative.
  static Datatype of_runs(std::span<const ByteRun> runs);

  /// The elements at these indices.
  static Datatype of_indices(std::span<const std::size_t> indices, DType type);

  /// An element at each of these offsets, in bytes.
  static Datatype of_offsets(std::span<const MPI_Aint> offsets, MPI_Datatype element);

  [[nodiscard]] MPI_Datatype get() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

}  // namespace mullion::detail
