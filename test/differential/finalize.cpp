#include "test/differential/finalize.hpp"

#include <memory>

#include "test/differential/collectives.hpp"
#include "test/differential/derivations.hpp"
#include "test/differential/random_types.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {
namespace {

int callbacks_to_run = 0;

void use_and_free(Communicator comm, Random& random) {
  few_collectives(comm, random.fork());
  many_collectives(comm, random.fork());
  trace::add(text("MPI_Comm_free of ", comm.name));
  if (comm.is_member()) MPI_Comm_free(&comm.handle);
}

int on_finalize(MPI_Comm /*self*/, int /*keyval*/, void* value, void* state) {
  const std::unique_ptr<Communicator> kept(static_cast<Communicator*>(value));
  Random& random = *static_cast<Random*>(state);
  const Communicator world(MPI_COMM_WORLD, "the world");
  trace::add("a delete callback of MPI_COMM_SELF starts");
  few_collectives(world, random.fork());
  use_and_free(*kept, random);
  use_and_free({derive(world, random.fork()), "the new communicator"}, random);
  free_kept_types();
  trace::add("that callback ends");
  --callbacks_to_run;
  return MPI_SUCCESS;
}

}  // namespace

void call_collectives_in_finalize(Random& random) {
  MPI_Comm copy{};
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  auto* kept = new Communicator(copy, "the communicator kept for MPI_Finalize");
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &keyval, &random);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, kept);
  MPI_Comm_free_keyval(&keyval);
  ++callbacks_to_run;
  few_collectives(*kept, random.fork());
}

void expect_finalize_callbacks_ran() {
  if (callbacks_to_run != 0) trace::fail(text(callbacks_to_run, " delete callbacks of MPI_COMM_SELF have not run"));
}

}  // namespace differential
