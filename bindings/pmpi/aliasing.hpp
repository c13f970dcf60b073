#pragma once

#include "bindings/pmpi/packer.hpp"
#include "lib/collective.hpp"

namespace mullion::detail {

/// Whether this MPI refuses a call of `count` elements that passes one buffer twice, in place of MPI_IN_PLACE. The
/// standard forbids that, but only some MPIs check it, and only in some calls. A call that MPI lets pass must be taken,
/// since the other ranks cannot know of it.
bool mpi_refuses_aliasing(Packer& packer, Collective collective, MPI_Count count);

}  // namespace mullion::detail
