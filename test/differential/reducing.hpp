// The collectives that combine data. Each makes one random call and checks it.
#pragma once

#include "test/differential/call.hpp"
#include "test/differential/transfer.hpp"

namespace differential {

void reduce(Call& call);
void allreduce(Call& call);
void reduce_scatter(Call& call, Form form);
void scan(Call& call);
void exscan(Call& call);

}  // namespace differential
