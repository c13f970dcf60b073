// Each rank puts a number into its right neighbour's part of a region, and all add up what they were given.
#include <mullion/mullion.hpp>

#include <cstdio>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const mullion::Team team{MPI_COMM_WORLD};
  const mullion::SharedRegion<int> inbox{team, 1};

  inbox.on((team.rank() + 1) % team.size()).put(0, team.rank() + 1);
  barrier(team);
  const int total = allreduce(team, inbox.local()[0], mullion::Op::sum);

  const bool right = total == team.size() * (team.size() + 1) / 2;
  if (team.rank() == 0) std::printf("the total is %d, which is %s\n", total, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
