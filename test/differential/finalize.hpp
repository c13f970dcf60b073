// MPI_Finalize starts by deleting MPI_COMM_SELF's attributes, the latest first, while all of MPI still works.
#pragma once

#include "test/differential/random.hpp"

namespace differential {

// Sets an attribute on MPI_COMM_SELF whose delete callback calls collectives on the world, and on two other
// communicators that it frees: one that is made now, and one that it makes itself. It is collective over the world.
// The callback draws from `random` as it is by then.
void call_collectives_in_finalize(Random& random);

// Fails unless all those callbacks have run.
void expect_finalize_callbacks_ran();

}  // namespace differential
