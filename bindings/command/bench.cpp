// `mullion bench`: the drop-in against the system's MPI.
#include <cmath>
#include <map>

#include "bindings/command/draw/pictures.hpp"
#include "bindings/command/measure/race.hpp"
#include "bindings/command/output.hpp"
#include "bindings/command/page.hpp"
#include "bindings/command/site.hpp"
#include "bindings/pmpi/drop_in.hpp"
#include "bindings/shim/detours.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::command {
namespace {

using bench::Cell;
using detail::text;

// Starts the drop-in as the shim would, but without taking MPI's names.
template <class... Functions>
Runner drop_in_for(std::pair<const char*, Functions*>... functions) {
  std::array detours{detail::Detour{
      functions.first, reinterpret_cast<detail::MpiFunction*>(reinterpret_cast<void*>(functions.second))}...};
  detail::mullion_start_drop_in(detours.data(), detours.size());
  if (detail::DropIn::current() == nullptr) detail::fail(ErrorCode::unsupported, "the drop-in has not started");
  const auto replacement_for = [&](const char* name) {
    return reinterpret_cast<void*>(std::ranges::find(detours, name, &detail::Detour::name)->replacement);
  };
  const std::tuple replacements{reinterpret_cast<Functions*>(replacement_for(functions.first))...};
  return [replacements](const Cell::Arguments& a) { bench::call_mpi(replacements, a); };
}

Runner drop_in() {
  using std::pair;
  return drop_in_for(pair{"MPI_Barrier", &PMPI_Barrier}, pair{"MPI_Bcast", &PMPI_Bcast},
                     pair{"MPI_Reduce", &PMPI_Reduce}, pair{"MPI_Allreduce", &PMPI_Allreduce},
                     pair{"MPI_Reduce_scatter_block", &PMPI_Reduce_scatter_block},
                     pair{"MPI_Allgather", &PMPI_Allgather}, pair{"MPI_Alltoall", &PMPI_Alltoall},
                     pair{"MPI_Gather", &PMPI_Gather}, pair{"MPI_Scatter", &PMPI_Scatter});
}

std::vector<Timing> time_cells(const Team& world, const Scope& scope) {
  const std::array runners{drop_in(), system_mpi()};
  Progress progress{world.rank() == 0, cells_in(scope, world.size())};
  std::vector<Timing> timings;
  for (const Collective collective : scope.collectives) {
    for (const std::size_t bytes : sizes_for(scope, collective, world.size())) {
      progress.begin_step(to_string(collective), size_text(bytes));
      Cell cell{world, bench::Memory::ordinary, collective, bytes};
      const std::vector<double> seconds = race(world, cell, runners, 7);
      timings.push_back({collective, bytes, seconds.front(), seconds.back()});
    }
  }
  return timings;
}

std::string summary_of(std::span<const Timing> timings) {
  double logarithms = 0;
  for (const Timing& timing : timings) logarithms += std::log(timing.speed_up());
  const Timing& worst = *std::ranges::min_element(timings, {}, &Timing::speed_up);
  return text("Geometric mean ", fixed(std::exp(logarithms / static_cast<double>(timings.size())), 2), " over ",
              counted(timings.size(), "cell"), "; the worst is ", fixed(worst.speed_up(), 2), ", for ",
              worst.collective, " of ", size_text(worst.bytes), ".");
}

std::string speed_up_table(std::span<const Timing> timings) {
  std::map<std::size_t, std::size_t> columns;
  for (const Timing& timing : timings) columns[timing.bytes] = 0;
  std::vector<std::vector<std::string>> rows{{"bytes in a block"}};
  for (auto& [bytes, column] : columns) {
    column = rows.front().size();
    rows.front().push_back(size_text(bytes));
  }
  for (const Timing& timing : timings) {
    if (rows.back().front() != to_string(timing.collective))
      rows.emplace_back(columns.size() + 1).front() = to_string(timing.collective);
    rows.back()[columns[timing.bytes]] = fixed(timing.speed_up(), 2);
  }
  return table_text(rows, text("l", std::string(columns.size(), 'r')));
}

std::string csv_of(std::span<const Timing> timings) {
  std::string csv = "collective,bytes,mullion_us,mpi_us,speed_up\n";
  for (const Timing& timing : timings) {
    csv += text(timing.collective, ",", timing.bytes, ",", fixed(timing.mullion * 1e6, 4), ",",
                fixed(timing.mpi * 1e6, 4), ",", fixed(timing.speed_up(), 3), "\n");
  }
  return csv;
}

}  // namespace

int compare_speed(const Scope& scope, const SpeedFiles& files) {
  std::vector<std::string> names;
  for (const auto& file : {files.csv, files.svg, files.page}) {
    if (file) names.push_back(*file);
  }
  const Team world{MPI_COMM_WORLD};
  if (world.size() == 1)
    detail::fail(ErrorCode::invalid_argument, "bench needs two ranks or more, as in `mpiexec -n 2 mullion bench`");
  detail::all_or_none(context_of(world), [&] {
    for (const std::string& name : names) {
      if (std::ranges::count(names, name) > 1)
        detail::fail(ErrorCode::invalid_argument, "--csv, --svg and --page need different files");
      if (world.rank() == 0) check_output(name);
    }
  });
  const std::vector<Timing> timings = time_cells(world, scope);
  if (world.rank() != 0) return 0;

  const std::string title = text("Times as fast as ", mpi_name(), ", ", shape_text(context_of(world).shape));
  if (std::ranges::count(names, standard_output) == 0)
    print(text(title, "\n\n", speed_up_table(timings), "\n", summary_of(timings), "\n"));
  if (files.csv) write_output(*files.csv, csv_of(timings));
  if (files.svg) write_output(*files.svg, draw_speed_ups(timings, title, "Mullion's drop-in. " + summary_of(timings)));
  if (files.page)
    write_output(*files.page,
                 text(page_for(detail::TeamAccess::state_of(world), timings), "\n", summary_of(timings), "\n"));
  return 0;
}

}  // namespace mullion::command
