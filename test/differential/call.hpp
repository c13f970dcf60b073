#pragma once

#include <string>

#include "test/differential/buffer.hpp"
#include "test/differential/communicator.hpp"
#include "test/differential/random.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {

// The random choices behind one call on a communicator.
struct Call {
  Call(const Communicator& on, Random random, int most_bytes)
      : comm(on),
        shared(random.at(on.leader)),
        own(shared.fork().at(on.rank)),
        bytes(shared.below(most_bytes + 1)),
        root(shared.below(on.size)),
        in_place(shared.one_in(3)) {}

  bool is_root() const { return comm.rank == root; }

  // How many items of a size make a block. Small calls often have none, or just one.
  int count_of(MPI_Aint item_bytes) { return static_cast<int>(bytes / item_bytes) + shared.below(2); }

  void log(const std::string& function, const Buffer& in, const Buffer& out) const {
    trace::add(text(function, " on ", comm.name, " as ", comm.rank, " of ", comm.size, ": sends ", in.name(),
                    "; receives ", out.name()));
  }

  std::string rooted(const std::string& function) const { return text(function, " with root ", root); }

  const Communicator& comm;
  Random shared;  // every rank of the communicator must draw the same from this
  Random own;     // this rank's alone
  int bytes;      // about so many in a block
  int root;
  bool in_place;
  bool is_never_taken = false;  // whether the drop-in leaves such a call to MPI under any setting
};

}  // namespace differential
