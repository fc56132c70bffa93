package main

// The history is what --plot draws. A run is divided evenly among its rows, and
// each row holds the bodies' positions after the last of its steps.

// maxHistoryRows times maxSteps fits in an int64.
const maxHistoryRows = 5000

func historyRows(steps, bodies int) int { return max(1, min(steps, maxHistoryRows, 200_000/bodies)) }

// finishedRows returns how many rows no later step will write to, which is also
// the row that the next step writes to.
func finishedRows(done, steps, rows int) int { return done * rows / max(1, steps) }

// historyFor returns the rows that a run of the given length has finished at
// the checkpoint. If that length is a new one, each is the nearest row saved.
func (c checkpoint) historyFor(steps, rows int) (history []vector) {
	n := len(c.start.bodies)
	for row := range finishedRows(c.reached.steps, steps, rows) {
		lastStep := ((row+1)*steps - 1) / rows
		positions := c.reached.positions
		if i := n * finishedRows(lastStep, c.steps, c.rows); i < len(c.reached.history) {
			positions = c.reached.history[i : i+n]
		}
		history = append(history, positions...)
	}
	return history
}
