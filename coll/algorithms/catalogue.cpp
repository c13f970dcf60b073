#include "coll/algorithms/catalogue.hpp"

#include <array>

namespace mullion::detail {

StepGraph Algorithm::plan(const Shape& shape, int rank, const Problem& problem, std::size_t slice,
                          std::size_t element_size) const {
  StepGraph made = compile(Schedule::build(recipe, shape, rank, problem), slice);
  made.algorithm = name;
  const Block output = problem.output(rank, shape.size());
  const auto reach = [&](Block whole) { return (whole.offset + whole.count) * element_size; };
  if (abilities.is_one_sided) made.exposed = {reach(problem.input(rank, shape.size())), reach(output)};
  if (problem.in_place && collective == Collective::reduce_scatterv) made.moves_to_start = output;
  const CollectiveTraits& traits = traits_of(collective);
  if (traits.counts != Counts::equal && !traits.is_neighborhood) made.uneven = problem;
  return made;
}

std::span<const Algorithm> catalogue() {
  using namespace algorithms;
  static constexpr auto table = std::to_array<Algorithm>({
#define ALGORITHM(collective, number, folder, name, ...) \
  {Collective::collective, number, #name, folder::name, folder::name##_cost, __VA_ARGS__},
#include "coll/algorithms/catalogue.def"
#undef ALGORITHM
  });
  return table;
}

}  // namespace mullion::detail
