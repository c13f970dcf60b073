// The kinds of step in a program. To add one, declare it here and give it a row in the table in program.cpp.
#pragma once

#include "test/differential/program.hpp"

namespace differential {

// lifetimes.cpp
void make_communicator(Program& program);
void make_topology(Program& program);
void free_communicator(Program& program);
void replace_communicator(Program& program);

// attributes.cpp
void set_attribute(Program& program);
void delete_attribute(Program& program);

// pending.cpp
void collectives_across_messages(Program& program);
void collectives_across_idup(Program& program);

// A part of steps that have receives pending: a collective call that is always MPI's.
void block_in_mpi(const Communicator& comm);

// matching.cpp
void messages_in_any_order(Program& program);

// shifts.cpp
void shift_by_blocking_calls(Program& program);

// windows.cpp
void access_through_window(Program& program);

// batches.cpp
void nonblocking_batch(Program& program);
void nonblocking_burst(Program& program);
void persistent_batch(Program& program);
void batch_outlives_communicator(Program& program);

}  // namespace differential
