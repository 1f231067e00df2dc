#pragma once

#include "server/cli/command.h"
#include "server/handlers/functions.h"

namespace sluice::cli {

// Each adds the commands of the file with its name.
void AddServe(Commands& commands, const Functions& functions);
void AddRun(Commands& commands);
void AddSubmit(Commands& commands);
void AddJobs(Commands& commands);
void AddStore(Commands& commands, const Functions& functions);
void AddPools(Commands& commands);
void AddReplicas(Commands& commands);
void AddAdvise(Commands& commands);
void AddResize(Commands& commands);
void AddChanges(Commands& commands);
void AddToken(Commands& commands);
void AddCompletion(Commands& commands);
void AddTasks(Commands& commands);
void AddHealth(Commands& commands);
void AddBench(Commands& commands);

}  // namespace sluice::cli
