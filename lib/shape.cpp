#include "lib/shape.hpp"

#include <map>

namespace mullion::detail {

Shape::Shape(std::span<const int> labels) {
  std::map<int, int> node_by_label;
  for (const int label : labels) {
    const int rank = size();
    const auto [entry, is_new] = node_by_label.try_emplace(label, nodes());
    if (is_new) {
      leaders_.push_back(rank);
      members_.emplace_back();
    }
    std::vector<int>& members = members_[at(entry->second)];
    node_of_.push_back(entry->second);
    local_rank_.push_back(static_cast<int>(members.size()));
    members.push_back(rank);
  }
}

Shape Shape::blocked(int ranks, int ranks_per_node) {
  std::vector<int> labels(at(ranks));
  for (int rank = 0; rank < ranks; ++rank) labels[at(rank)] = rank / ranks_per_node;
  return Shape{labels};
}

}  // namespace mullion::detail
