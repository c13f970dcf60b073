target_sources(mullion_code PRIVATE
  c/boundary.cpp c/collectives.cpp c/completion.cpp c/for_fortran.cpp c/regions.cpp c/remote.cpp c/teams.cpp
  pmpi/aliasing.cpp pmpi/communicators.cpp pmpi/completion.cpp pmpi/datatypes.cpp pmpi/deferred_call.cpp
  pmpi/drop_in.cpp pmpi/flatten.cpp pmpi/members.cpp pmpi/mirror.cpp pmpi/packer.cpp pmpi/program_operator.cpp
  pmpi/promotion.cpp pmpi/replacements.cpp pmpi/report.cpp pmpi/requests.cpp pmpi/take.cpp pmpi/take_deferred.cpp
  pmpi/take_uneven.cpp pmpi/taken_call.cpp pmpi/teams.cpp pmpi/uneven_operands.cpp
  pmpi/messages/claimed_messages.cpp pmpi/messages/exchange.cpp pmpi/messages/fallback.cpp
  pmpi/messages/held_receives.cpp pmpi/messages/message.cpp pmpi/messages/message_request.cpp
  pmpi/messages/probe.cpp pmpi/messages/router.cpp
  pmpi/windows/handlers.cpp pmpi/windows/mended_window.cpp pmpi/windows/operands.cpp pmpi/windows/part.cpp
  pmpi/windows/program_window.cpp pmpi/windows/window_memory.cpp pmpi/windows/windows.cpp)

add_subdirectory(shim)
add_subdirectory(shmem)
add_subdirectory(fortran)
add_subdirectory(command)
add_subdirectory(report)
