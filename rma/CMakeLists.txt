target_sources(mullion PRIVATE
  channel/channels.cpp channel/message_channel.cpp channel/probe.cpp channel/remote_channel.cpp
  channel/rma_channel.cpp channel/shared_channel.cpp
  memory/heap.cpp memory/region.cpp memory/segment.cpp
  mpi/handles.cpp mpi/postbox.cpp mpi/window.cpp
  team/agreement.cpp team/registry.cpp team/roster.cpp team/team.cpp team/team_state.cpp
  watch/monitor.cpp watch/wait.cpp)
