#include "test/differential/attributes.hpp"

#include <memory>

#include "test/differential/collectives.hpp"
#include "test/differential/steps.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {
namespace {

// An attribute's value is the Random from which its callbacks draw.
int live_attributes = 0;

Random* new_attribute(Random random) {
  ++live_attributes;
  return new Random(random);
}

void on_self(Random random) { few_collectives({MPI_COMM_SELF, "self"}, random); }

void on_temporary_split(const Communicator& comm, Random random) {
  trace::add(text("MPI_Comm_split of ", comm.name, " in reverse order"));
  MPI_Comm reversed{};
  MPI_Comm_split(comm.handle, 0, -comm.rank, &reversed);
  few_collectives({reversed, "that split"}, random);
  trace::add("MPI_Comm_free of that split");
  MPI_Comm_free(&reversed);
}

void call_mpi_from_callback(const Communicator& comm, Random random) {
  const int choice = random.below(24);
  if (copying == Copying::local || choice < 3) return on_self(random);
  if (choice < 6) return on_temporary_split(comm, random);
  if (choice < 7) return many_collectives(comm, random);
  few_collectives(comm, random);
}

int on_copy(MPI_Comm handle, int /*keyval*/, void* /*state*/, void* value, void* copy, int* is_copied) {
  *is_copied = 0;
  if (copying == Copying::nothing) return MPI_SUCCESS;
  Random& random = *static_cast<Random*>(value);
  trace::add("the copy callback starts");
  call_mpi_from_callback({handle, "the callback's communicator"}, random.fork());
  *is_copied = !random.one_in(4);
  if (*is_copied) *static_cast<void**>(copy) = new_attribute(random.fork());
  trace::add("the copy callback ends");
  return MPI_SUCCESS;
}

int on_delete(MPI_Comm handle, int /*keyval*/, void* value, void* /*state*/) {
  const std::unique_ptr<Random> random(static_cast<Random*>(value));
  --live_attributes;
  trace::add("the delete callback starts");
  call_mpi_from_callback({handle, "the callback's communicator"}, *random);
  trace::add("the delete callback ends");
  return MPI_SUCCESS;
}

void delete_attribute_of(const Program& program, const Communicator& comm) {
  void* value = nullptr;
  int is_set = 0;
  if (comm.is_member()) MPI_Comm_get_attr(comm.handle, program.keyval, &value, &is_set);
  if (!is_set) return;
  trace::add(text("MPI_Comm_delete_attr on ", comm.name));
  MPI_Comm_delete_attr(comm.handle, program.keyval);
}

}  // namespace

void create_keyval(Program& program) { MPI_Comm_create_keyval(on_copy, on_delete, &program.keyval, nullptr); }

void free_keyval(Program& program) {
  for (const Communicator& comm : program.communicators) delete_attribute_of(program, comm);
  MPI_Comm_free_keyval(&program.keyval);
  if (live_attributes != 0) trace::fail(text(live_attributes, " delete callbacks have not run"));
}

void set_attribute_on(const Program& program, const Communicator& comm, Random random) {
  if (!comm.is_member()) return;
  trace::add(text("MPI_Comm_set_attr on ", comm.name));
  MPI_Comm_set_attr(comm.handle, program.keyval, new_attribute(random));
}

void set_attribute(Program& program) {
  const Communicator comm = program.any_communicator();
  set_attribute_on(program, comm, program.random.fork());
}

void delete_attribute(Program& program) { delete_attribute_of(program, program.any_communicator()); }

}  // namespace differential
