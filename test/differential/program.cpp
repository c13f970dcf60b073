#include "test/differential/program.hpp"

#include <array>

#include "test/differential/attributes.hpp"
#include "test/differential/collectives.hpp"
#include "test/differential/random_types.hpp"
#include "test/differential/steps.hpp"

namespace differential {
namespace {

template <void (*Collectives)(const Communicator&, Random)>
void on_any_communicator(Program& program) {
  const Communicator comm = program.any_communicator();
  Collectives(comm, program.random.fork());
}

struct Step {
  int weight;
  void (*take)(Program&);
};

constexpr std::array all_steps{
    Step{14, on_any_communicator<few_collectives>},
    Step{1, on_any_communicator<many_collectives>},
    Step{6, make_communicator},
    Step{2, free_communicator},
    Step{5, replace_communicator},
    Step{3, set_attribute},
    Step{1, delete_attribute},
    Step{2, collectives_across_messages},
    Step{2, collectives_across_idup},
    Step{3, make_topology},
    Step{4, nonblocking_batch},
    Step{1, nonblocking_burst},
    Step{2, persistent_batch},
    Step{2, batch_outlives_communicator},
    Step{4, messages_in_any_order},
    Step{6, shift_by_blocking_calls},
    Step{5, access_through_window},
};

const Step& random_step(Random& random) {
  const Step* chosen = all_steps.data();
  int total = 0;
  for (const Step& step : all_steps) {
    total += step.weight;
    if (random.below(total) < step.weight) chosen = &step;
  }
  return *chosen;
}

}  // namespace

void run_program(const Options& options, std::uint64_t seed) {
  Program program{options, Random(seed).fork(), {{MPI_COMM_WORLD, "the world"}, {MPI_COMM_SELF, "self"}}};
  create_keyval(program);
  for (int left = program.random.between(8, 32); left > 0; --left) random_step(program.random).take(program);
  while (program.communicators.size() > Program::predefined) free_communicator(program);
  free_keyval(program);
  free_kept_types();
}

}  // namespace differential
