#include <algorithm>
#include <utility>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// Each rank gets its block from every input, k at a time, and then puts the result into every output, or the others get
// it. The window slides over the block a slice at a time: two steps, 2n(P-1)/P elements moved. Best for large data
// where the network moves it without the owner's help.
void sliding_window(Schedule& s) {
  for (int hops = 1; hops < s.size(); ++hops) s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops)).lend();
  Block so_far = s.input_block(s.rank());
  const Block sum = s.scratch(so_far);
  for (int first = 1; first < s.size(); first += s.radix()) {
    const int end = std::min(first + s.radix(), s.size());
    StepBuilder combine = s.step().read(std::exchange(so_far, sum));
    for (int hops = first; hops < end; ++hops) combine.from(s.behind(hops));
    end < s.size() ? combine.write(sum) : combine.write(s.output_block(s.rank())).to_all_others().by_put(s.access());
  }
  receive_all_blocks(s, s.access());
}

void sliding_window_cost(const Estimate& e) {
  one_sided_cost(e.of_blocks(e.bytes() / e.ranks()));
  one_sided_cost(e.of_blocks(e.bytes() / e.ranks()));
}

}  // namespace mullion::detail::algorithms::allreduce
