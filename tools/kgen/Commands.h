// The subcommands. Each function declares one's options and what it runs.
#pragma once

#include "tools/kgen/CommandLine.h"

namespace kgen {

void addBenchCommand(Command kgen);
void addBuildCommand(Command kgen);
void addDevicesCommand(Command kgen);
void addReportCommand(Command kgen);
void addExplainCommand(Command kgen);
void addGoldenCheckCommand(Command golden);
void addGoldenRecordCommand(Command golden);
void addImportCommand(Command kgen);
void addRunCommand(Command kgen);
void addTestCommand(Command kgen);
void addTuneCommand(Command kgen);

} // namespace kgen
