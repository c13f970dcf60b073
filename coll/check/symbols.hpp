#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

namespace mullion::detail {

/// A block of one rank's input, as it was before the call.
struct Contribution {
  int rank = 0;
  std::size_t offset = 0;
  std::size_t count = 0;

  friend auto operator<=>(const Contribution&,
                          const Contribution&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// Expressions over contributions. Two symbols are equal only if they combine the same things in the same order and
/// grouping, and so have the same bits.
class Symbols {
 public:
  using Symbol = std::size_t;

  Symbol contribution(const Contribution& leaf) {
    const auto [entry, is_new] = leaves_.try_emplace(leaf, nodes_.size());
    if (is_new) nodes_.push_back({leaf, 0, 0, 1});
    return entry->second;
  }

  Symbol combine(Symbol left, Symbol right) {
    const auto [entry, is_new] = pairs_.try_emplace({left, right}, nodes_.size());
    if (is_new) nodes_.push_back({{}, left, right, size(left) + size(right)});
    return entry->second;
  }

  /// How many contributions it has.
  [[nodiscard]] std::size_t size(Symbol symbol) const { return nodes_.at(symbol).size; }

  /// Of one that has more than one.
  [[nodiscard]] std::pair<Symbol, Symbol> operands(Symbol symbol) const {
    return {nodes_[symbol].left, nodes_[symbol].right};
  }

  /// From left to right.
  [[nodiscard]] std::vector<Contribution> contributions(Symbol symbol) const {
    std::vector<Contribution> found;
    for (std::vector<Symbol> stack{symbol}; !stack.empty();) {
      const Node& node = nodes_[stack.back()];
      stack.pop_back();
      node.size == 1 ? found.push_back(node.leaf) : void(stack.insert(stack.end(), {node.right, node.left}));
    }
    return found;
  }

 private:
  struct Node {
    Contribution leaf;
    Symbol left;
    Symbol right;
    std::size_t size;
  };

  std::vector<Node> nodes_;
  std::map<Contribution, Symbol> leaves_;
  std::map<std::pair<Symbol, Symbol>, Symbol> pairs_;
};

}  // namespace mullion::detail
