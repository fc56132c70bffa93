// Package ring carries records from the shim to the watcher, in shared memory.
package ring

// Protocol changes with any change to this package's layouts, here and in shim.h.
const Protocol = 1

// A Type says what a Record reports, and what its fields mean.
type Type uint16

// The types of Record. Site is the address that the program called from.
const (
	Hello  Type = iota // a process has made its first call
	Text               // the payload names the kernel or module Other, or with 0 the Ascend chip
	Stack              // the payload is the frames from Site outwards: each a module and an offset
	Opaque             // the program can make events that the shim does not see
	Guard              // the guard took the Action Value, Other times; a flush was of Queue

	Enqueue      // a command on Queue, with Event and the kernel Other; unless Value is 0 it waits for the thread's last Use, of which the guard dropped Value-1; the payload, if any, is when the call began
	Use          // the payload is events that a call is about to be given
	Retain       // of Event
	Release      // of Event
	Flush        // of Queue
	Block        // the thread waits for Queue, and if Value is 1 for its last Use
	Unblock      // it waits no more, and has flushed Queue
	Poll         // Event has the status Value; Other is 1 if the status itself was asked for
	Backlog      // Queue has at least Other unfinished commands
	Callback     // the callback Other is registered for Event
	Called       // the callback Other begins, or if Value is not 0 was refused; with Other 0 it has returned
	UserEvent    // Event is a new one
	SetUserEvent // of Event

	ACLCreate    // Event, of the EventKind Value
	ACLDestroy   // Event
	ACLRecord    // Event on the stream Queue
	ACLWait      // Queue waits for Event
	ACLReset     // of Event, on Queue
	ACLSync      // the host has seen the end of what the Finished Value says
	ACLAvailable // the device has Other event IDs left
	ACLError     // a call returned Value
)

// An Action is something that the guard does.
type Action int32

// The guard's actions.
const (
	Flushed Action = iota
	DroppedWait
	CutChain
	HeldBack
	Retried
)

// An EventKind is one of Ascend's four kinds of event.
type EventKind int32

// The kinds.
const (
	DefaultEvent EventKind = iota
	FixedEvent
	ExEvent
	MarkerEvent
)

// Finished says what an ACLSync is about.
type Finished int32

// What can have finished.
const (
	AStream Finished = iota + 1
	AnEvent
	ItsWaits
	TheDevice
	AStreamForGood // it was destroyed
)

// A Record fills one slot of the ring. Its payload fills those that follow.
type Record struct {
	Sequence                  uint64 // its position plus one, written last
	Time                      int64  // of CLOCK_MONOTONIC, in nanoseconds
	Process, Thread           uint32
	Type                      Type
	PayloadSize               uint16
	Value                     int32
	Site, Queue, Event, Other uint64
}
