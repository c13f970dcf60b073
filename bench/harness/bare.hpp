#pragma once

#include <mullion/mullion.hpp>

#include <cstdint>

#include "bindings/command/measure/cell.hpp"

namespace mullion::bench {

/// The floor: the grid's collectives between two ranks that share memory, as bare loads and stores compiled for this
/// processor. They check nothing, know one type, and count on the root's rotation.
class Bare {
 public:
  enum class Way : std::uint8_t {
    flagged,  ///< each cache line carries its own flag
    staged,   ///< through a ring of chunks
    pulled,   ///< straight from the peer's region, between two barriers
    pushed,   ///< straight into it, likewise; not for reductions
  };

  /// How the staged way fills its ring. Which is best differs by processor.
  struct Staging {
    enum class Stores : std::uint8_t { vectors, library, streaming };

    Stores stores = Stores::vectors;
    bool outgrows_cache = false;  ///< the ring, so that a reader no longer holds the lines that are written
  };

  static constexpr std::size_t most_flagged_bytes = 4096;

  /// Collective.
  explicit Bare(const Team& team);

  void barrier();

  /// Rank 0 raises a flag, and rank 1 raises one in reply.
  void round_trip();

  /// `pulled` and `pushed` need the cell's buffers to lie in regions.
  void run(Way way, Staging staging, const Cell& cell, const Cell::Arguments& call);

  /// Within one core.
  static void copy(float* to, const float* from, std::size_t count);
  static void add(float* to, const float* left, const float* right, std::size_t count);

 private:
  struct Memory;
  struct Moves;

  void run_flagged(const Moves& moves, std::size_t count);
  void run_staged(Staging staging, const Moves& moves, std::size_t count);
  void run_on_regions(Way way, const Moves& moves, const Cell& cell, const Cell::Arguments& call);

  SharedRegion<std::byte> region_;
  int rank_;
  Memory* mine_;
  Memory* theirs_;
  std::uint64_t ticks_ = 0;
  std::uint64_t flagged_calls_ = 0;
  std::uint64_t chunks_sent_ = 0;
  std::uint64_t chunks_received_ = 0;
  std::uint64_t known_consumed_ = 0;
};

}  // namespace mullion::bench
