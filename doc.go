// Package tidemark runs long, dependent kernel workloads on accelerators and on
// the CPU, in memory that does not grow with the length of the run.
//
// [Open] a [Device], [Device.Compile] kernels and allocate with [NewBuffer].
// Then add commands to a [Stream]. A stream runs its commands in order, and the
// buffers that commands read and write order them across streams.
//
// Each command returns an [Event]. An event is a plain value that owns nothing:
// there is nothing to release, and nothing to flush before waiting for it.
//
// Calls that add a command return no error. A stream stops at its first
// failure, and that command's event and all later ones report it, so it is
// enough to check [Stream.Sync] at the end.
//
// Everything is safe for concurrent use.
package tidemark
