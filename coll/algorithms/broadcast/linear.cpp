#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::broadcast {

// The root sends to all: one step. On a node the data is written once and read P - 1 times, so it is best there.
void linear(Schedule& s) {
  if (s.is_root()) {
    s.step().read(s.input()).write(s.output()).to_all_others();
  } else {
    s.step().from(s.root()).write(s.output());
  }
}

}  // namespace mullion::detail::algorithms::broadcast
