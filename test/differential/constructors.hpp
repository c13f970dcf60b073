// MPI's datatype constructors. Each makes the type and its model side by side.
#pragma once

#include <vector>

#include "test/differential/datatype.hpp"

namespace differential::types {

// A rectangle within a matrix.
struct Patch {
  std::vector<int> sizes, subsizes, starts;
  int order;
};

Datatype contiguous(int count, const Datatype& part);
Datatype vector(int count, int length, int stride, const Datatype& part);
Datatype hvector(int count, int length, MPI_Aint stride, const Datatype& part);
Datatype indexed(const std::vector<int>& lengths, const std::vector<int>& places, const Datatype& part);
Datatype hindexed(const std::vector<int>& lengths, const std::vector<MPI_Aint>& offsets, const Datatype& part);
Datatype indexed_block(int length, const std::vector<int>& places, const Datatype& part);
Datatype structure(const std::vector<int>& lengths, const std::vector<MPI_Aint>& offsets,
                   const std::vector<Datatype>& parts);
Datatype subarray(const Patch& patch, const Datatype& part);
Datatype resized(MPI_Aint lower, MPI_Aint extent, const Datatype& part);
Datatype dup(const Datatype& part);

}  // namespace differential::types
