#pragma once

namespace sluice {

// Keeps this process's environment and memory from other processes of the same user, such as job
// programs, which could otherwise read both in /proc. It also turns off core dumps. Call it before
// any thread starts.
void HideFromOtherProcesses();

}  // namespace sluice
