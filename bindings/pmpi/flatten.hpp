#pragma once

#include <mpi.h>

#include <optional>

#include <cstddef>

#include "lib/type_map.hpp"

namespace mullion::detail {

/// A datatype's type map. It stays valid when the program frees the datatype.
struct FlatType {
  [[nodiscard]] bool is_dense() const { return !is_opaque && map.is_dense(); }

  TypeMap map;
  bool is_opaque = false;  ///< The description is too costly to read. The map has only its size and extent, and MPI
                           ///< must copy its data.
  MPI_Datatype element = MPI_DATATYPE_NULL;  ///< the first predefined type in it, if it has data and is not opaque
};

/// Makes the key of the attribute in which a datatype keeps its FlatType.
void prepare_to_flatten();

/// A vector or a contiguous type of a predefined one without gaps. If it is one run, it is dense.
struct PlainVector {
  std::size_t runs;
  std::size_t run_bytes;
  std::ptrdiff_t stride;
  MPI_Datatype element;
};

/// Libraries such as BLACS make and free one of these for each call. Reading it is quicker than keeping what was read.
std::optional<PlainVector> as_plain_vector(MPI_Datatype datatype);

/// Reads any other datatype's description only the first time.
FlatType flatten(MPI_Datatype datatype);

/// The same for a caller that needs the map, whatever that costs.
FlatType flatten_fully(MPI_Datatype datatype);

/// What flatten() has kept, if that can be found without asking MPI. Valid until the datatype is freed.
const FlatType* known_flat_type(MPI_Datatype datatype);

/// Which constructor made it.
int combiner_of(MPI_Datatype datatype);

/// How far apart its elements lie.
std::ptrdiff_t extent_of(MPI_Datatype datatype);

/// How many bytes of an element are data.
std::size_t data_bytes_of(MPI_Datatype datatype);

/// Whether its data begins elsewhere than at the buffer's address, as it must if that is MPI_BOTTOM.
bool is_displaced(MPI_Datatype datatype);

}  // namespace mullion::detail
