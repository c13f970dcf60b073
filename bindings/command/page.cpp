#include "bindings/command/page.hpp"

#include <mullion/mullion.h>

#include <fstream>
#include <map>
#include <set>

#include "bindings/command/site.hpp"
#include "bindings/pmpi/take.hpp"
#include "coll/select/defaults.hpp"

namespace mullion::command {
namespace {

using namespace detail;

std::string processor_name() {
  std::ifstream facts{"/proc/cpuinfo"};
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) return first_line(trim(std::string_view{line}.substr(line.find(':') + 1)));
  }
  return "not named";
}

// Nodes that are alike share a row. A rank that is bound to no single part of a kind counts for none.
std::string topology_table(const Shape& shape) {
  std::map<std::vector<std::string>, int> kinds;
  for (int node = 0; node < shape.nodes(); ++node) {
    std::vector<std::string> row{text(shape.ranks_on(node).size())};
    for (int Locality::*const part : {&Locality::socket, &Locality::outer, &Locality::inner}) {
      std::set<int> labels;
      for (const int rank : shape.ranks_on(node)) labels.insert(shape.locality_of(rank).*part);
      labels.erase(Locality::several);
      row.push_back(labels.empty() ? "unknown" : text(labels.size()));
    }
    row.emplace_back(shape.locality_of(shape.ranks_on(node).front()).is_crowded ? "yes" : "no");
    ++kinds[row];
  }
  std::vector<std::vector<std::string>> rows{
      {"nodes", "ranks on each", "sockets", "caches or NUMA domains", "such within those", "more ranks than cores"}};
  for (const auto& [row, nodes] : kinds) std::ranges::copy(row, std::back_inserter(rows.emplace_back(1, text(nodes))));
  return plain_table(rows, "rrrrrl");
}

// Their values may be paths.
std::string names_of_settings() {
  std::string names;
  for (const std::string_view variable : environment()) {
    if (variable.starts_with("MULLION_")) names += " " + first_line(variable.substr(0, variable.find('=')));
  }
  return names.empty() ? " none" : names;
}

std::string cells_table(TeamState& world, std::span<const Timing> timings) {
  std::vector<std::vector<std::string>> rows{
      {"collective", "block", "algorithm", "predicted", "Mullion", "MPI", "speed-up"}};
  const DropIn& drop_in = *DropIn::current();
  for (const Timing& timing : timings) {
    const Algorithm& algorithm = *Engine::of(world).selector().select(timing.collective, timing.bytes).algorithm;
    const Signature signature{timing.bytes, 0, Action::collective, timing.collective, DType::float32};
    const bool is_taken =
        drop_in.mode() == DropInMode::always || verdict_on_speed(drop_in, world, signature) == Verdict::handled;
    rows.push_back({text(timing.collective), size_text(timing.bytes),
                    text(algorithm.name, is_taken ? "" : ", but left to MPI"),
                    time_text(predict(algorithm, world.context.shape, timing.bytes).nanoseconds() / 1e9),
                    time_text(timing.mullion), time_text(timing.mpi), fixed(timing.speed_up(), 2)});
  }
  return plain_table(rows, "lrlrrrr");
}

}  // namespace

std::string page_for(TeamState& world, std::span<const Timing> timings) {
  const Shape& shape = world.context.shape;
  const AllSettings& settings = world.context.settings;
  const bool is_pretended = !settings.topology.value_or("").empty() || settings.ranks_per_node.value_or(0) > 0;
  return text("Mullion " MULLION_VERSION " against ", mpi_name(), ", ", shape_text(shape),
              "\nRank 0's processor: ", processor_name(), ", with ", simd_name(),
              "\nSettings given:", names_of_settings(), "\n\n", topology_table(shape),
              is_pretended ? "That is what settings pretend, and not this machine.\n\n" : "\n",
              cells_table(world, timings));
}

}  // namespace mullion::command
