// The reduction operators, in plain arithmetic on whole numbers.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>

#include "test/differential/elements.hpp"
#include "test/differential/random.hpp"

namespace differential {

// A number for each field of an element.
using Value = std::array<std::int64_t, 2>;

struct Operator {
  const char* name;
  MPI_Op handle;    // MPI_OP_NULL for a user's operator
  unsigned groups;  // of the elements that it allows
  // A rank's operand. Whatever the order in which those of `ranks` ranks are combined, the result is exact.
  Value (*operand)(Random& random, const Element& element, int rank, int ranks);
  Value (*combine)(Value left, Value right);
  MPI_User_function* function = nullptr;  // on MPI_UINT32_T
  bool commutes = true;
};

const Operator& random_operator(Random& random);

}  // namespace differential
