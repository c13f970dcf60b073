// `mullion tune`: what it measures, and how that joins the file.
#include <filesystem>
#include <map>

#include "bindings/command/measure/race.hpp"
#include "bindings/command/measure/tuner.hpp"
#include "bindings/command/output.hpp"
#include "bindings/command/site.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::command {
namespace {

using detail::text;
using detail::TuningFile;

// A tuning file as written, comments and all, cut at its headings.
class TuningSections {
 public:
  // An Error if something else is there, which is then left alone.
  explicit TuningSections(const std::string& path) {
    std::error_code absent;
    if (path == standard_output || std::filesystem::file_size(path, absent) == 0 || absent) return;
    std::string contents = TuningFile::read(path);
    const TuningFile file = TuningFile::parse(contents, path);
    for (std::size_t i = file.sections.size(); i-- > 0;) {
      const TuningFile::Section& section = file.sections[i];
      sections_[{section.nodes, section.ranks}] = contents.substr(section.begin);
      stream_rules_[{section.nodes, section.ranks}] = section.stream_rules;
      contents.resize(section.begin);
    }
    preamble_ = contents;
  }

  // The rules for streams are the user's own, and stay.
  void replace(const detail::Shape& shape, const std::string& section) {
    const std::pair key{shape.nodes(), shape.size()};
    sections_[key] = section;
    for (const std::string_view rule : detail::split(stream_rules_[key], "\n"))
      sections_[key] += text("stream_rule = ", rule, "\n");
  }

  [[nodiscard]] std::string contents() const {
    const auto ended = [](const std::string& part) {
      return part.substr(0, part.find_last_not_of(" \t\r\n") + 1) + "\n";
    };
    std::string all = ended(preamble_);
    for (const auto& [shape, section] : sections_) all += text("\n", ended(section));
    return all;
  }

 private:
  std::string preamble_ = text(
      "# A tuning file of Mullion's. MULLION_TUNE_FILE loads it. It may be edited.\n"
      "# A section is for the teams of its shape, and `mullion tune` replaces only those that it measures.\n"
      "#   channel  how collectives go between nodes\n"
      "#   rule     chooses an algorithm, as in MULLION_TUNE\n"
      "#   leave    calls that the drop-in leaves to MPI\n"
      "#   take     calls that it takes\n"
      "# Sizes are those of all blocks for allgather, alltoall, gather and scatter.\n"
      "version = ",
      TuningFile::version);
  std::map<std::pair<int, int>, std::string> sections_;  // by nodes and ranks, like the next
  std::map<std::pair<int, int>, std::string> stream_rules_;
};

}  // namespace

int tune(const Scope& scope, Noise noise, const std::string& path) {
  const Team world{MPI_COMM_WORLD, {.tune = "", .tune_file = "", .reproducible = false}};
  if (world.size() == 1)
    detail::fail(ErrorCode::invalid_argument, "tune needs two ranks or more, as in `mpiexec -n 2 mullion tune`");
  detail::all_or_none(context_of(world), [&] {
    if (world.rank() != 0) return;
    check_output(path);
    const TuningSections trial{path};
  });

  // Programs often make a communicator of each node. All nodes measure theirs at once, as those would run.
  std::vector<Team> teams{world};
  if (context_of(world).shape.nodes() > 1) teams.push_back(world.node());
  std::erase_if(teams, [](const Team& team) { return team.size() == 1; });
  std::vector<std::string> sections;
  {
    std::size_t steps = 0;
    for (const Team& team : teams) steps += 1 + cells_in(scope, team.size());
    Progress progress{world.rank() == 0, steps};
    // One node may be too noisy while the others are not.
    std::optional<Error> failure;
    try {
      for (const Team& team : teams) sections.push_back(tuned_section(team, scope, noise, progress));
    } catch (const Error& error) {
      failure = error;
    }
    detail::throw_if_any(context_of(world), failure);
  }
  if (world.rank() != 0) return 0;

  TuningSections file{path};  // afresh, since another job may have added to it
  for (std::size_t i = 0; i < teams.size(); ++i) file.replace(context_of(teams[i]).shape, sections[i]);
  write_output(path, file.contents());
  if (path != standard_output)
    print(text("Wrote ", detail::quoted(path), ". Set MULLION_TUNE_FILE to that file to use it.\n"));
  return 0;
}

}  // namespace mullion::command
