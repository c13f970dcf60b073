#pragma once

#include <mullion/settings.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mullion::detail {

/// What `mullion tune` writes and MULLION_TUNE_FILE names. docs/tuning.md gives the format.
struct TuningFile {
  /// Every later release reads this one, and all before it.
  static constexpr int version = 1;
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;

  /// For the teams of so many ranks on so many nodes. Its rules are as in MULLION_TUNE.
  struct Section {
    int ranks = 0;
    int nodes = 0;
    std::optional<Transport> channel{};  ///< between nodes
    std::string rules{};
    std::string stream_rules{};  ///< for calls on a GPU stream, which heed no others of the file
    std::string leave{};         ///< the calls that the drop-in leaves to MPI
    std::string take{};          ///< and, of the rest, those that it takes
    std::size_t begin = 0;       ///< where its heading's line starts in the text
  };

  /// A mistake is an Error with `path` and the line.
  static TuningFile parse(std::string_view contents, std::string_view path);

  /// The contents. An Error if the file cannot be read, or is too long.
  static std::string read(const std::string& path);

  /// "[8 ranks on 2 nodes]"
  static std::string heading(int ranks, int nodes);

  /// Null if there is none.
  [[nodiscard]] const Section* section_for(int ranks, int nodes) const;

  std::vector<Section> sections;
};

}  // namespace mullion::detail
