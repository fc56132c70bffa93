// Package engine holds all of Tidemark's policy, for every driver.
//
// It has two halves. Admission runs on the caller's goroutine: it checks a
// command, gives it the next position in its stream and appends it to the
// device's inbox, under one mutex. The scheduler is one goroutine a device. It
// owns everything else, without locks, and goes round these steps:
//
//	poll      ask the driver which groups are over, and settle their commands
//	exchange  publish tide marks and failures, and take the inbox
//	intake    derive each new command's dependencies from its buffers
//	dispatch  gather ready commands into groups, and issue those
//	rest      spin, nap or block until there is more to do
//
// A command is sent once it is in a group or runs on the host, and settled once
// it is over or would have been, had it run. It has ended once users can see
// its result. docs/design.md gives the reasons.
package engine
