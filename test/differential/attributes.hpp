// Attributes whose callbacks call MPI. A communicator has at most one, since MPI may run several in any order.
#pragma once

#include "test/differential/program.hpp"

namespace differential {

void create_keyval(Program& program);

// Deletes the predefined communicators' attributes, and fails unless every other's delete callback has run.
void free_keyval(Program& program);

void set_attribute_on(const Program& program, const Communicator& comm, Random random);

// What a copy callback may do. It must not wait for other ranks inside MPI_Comm_idup, for one.
enum class Copying { collective, local, nothing };
inline Copying copying = Copying::collective;

}  // namespace differential
